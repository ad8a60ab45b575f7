"""Judges recorded transcripts, with the changes taken from their tool calls."""
