"""The state folder of a workspace: every turn, the live status, and the inbox that steers the worker."""
