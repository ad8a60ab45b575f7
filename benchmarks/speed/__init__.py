"""Times the installed product as whole processes, beside its baselines. docs/speed.md gives the method."""
