"""Follows an agent that runs by itself, and judges its turns from its transcripts and the files."""
