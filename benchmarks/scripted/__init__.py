"""The tokens that unstall sends to a scripted model that works well. docs/benchmarks.md has the method."""
