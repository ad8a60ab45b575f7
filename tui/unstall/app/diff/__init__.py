"""A unified diff on screen: its lines, their syntax colours, and their layout at a width."""
