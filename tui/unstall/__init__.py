"""A terminal monitor that keeps an autonomous coding agent working."""

__version__ = "0.1.0"
