"""Reads and edits the task file, loads the context files, scans and watches."""
