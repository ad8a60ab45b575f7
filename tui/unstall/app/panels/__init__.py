"""The parts of the main screen. Most are one function from a View and a size to lines."""
