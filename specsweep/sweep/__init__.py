"""Running jobs. This is the only package that imports Ray, and only once a sweep needs it."""
