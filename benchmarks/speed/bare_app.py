"""The least that a Textual program can be: it shows its argument."""

import sys

from textual.app import App
from textual.widgets import Static


class Bare(App):
    def compose(self):
        yield Static(sys.argv[1])


if __name__ == "__main__":
    Bare().run()
