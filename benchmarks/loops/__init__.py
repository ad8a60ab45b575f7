"""Four ways to keep an agent working, compared on a real model. docs/benchmarks.md has the method."""
