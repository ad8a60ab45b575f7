"""Pure functions from the evidence of a turn to its verdict."""
