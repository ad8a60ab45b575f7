"""One incremental reader for each transcript format, shared by driving, watching and auditing."""
