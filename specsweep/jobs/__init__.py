"""A job is a set of runs, written as a YAML file or built in Python."""
