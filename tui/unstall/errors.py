"""The error that reaches a person as one sentence instead of a traceback."""


class UnstallError(Exception):
    """Says what happened and what to do next."""
