"""Running jobs. Only `session` and `tuning` import Ray."""
