"""All that imports Ray, which takes seconds."""
