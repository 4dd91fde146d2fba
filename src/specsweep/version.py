"""The three version numbers that results carry."""

__version__ = "0.1.0"

FORMAT_VERSION = 1
"""Raised when a stored table gains or changes a column."""

NUMERICS_VERSION = 1
"""Raised when a fix changes the numbers that a run produces."""
