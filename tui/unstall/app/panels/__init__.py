"""The parts of the main screen and of the review. Most are one function from a View and a size to lines."""
