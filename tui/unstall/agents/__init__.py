"""Runs one turn on some agent, or reads a transcript, as one common stream of events."""
