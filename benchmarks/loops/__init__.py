"""unstall and its rivals on public bugs, with a real model. docs/benchmarks.md has the method."""
