"""The monitor and the overview. They show and ask, and decide nothing.

What the first frame loads prefers a NamedTuple to a dataclass, which takes seven times as long to define.
"""
