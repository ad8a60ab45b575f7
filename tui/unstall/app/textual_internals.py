"""Every use of a private name of Textual's. Each has a test, which fails if a new Textual changes that name."""

import io
import sys
import traceback
from typing import Any

from rich.text import Text
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.theme import Theme
from textual.worker import WorkerFailed

from unstall.app.styled_text import safe
from unstall.errors import UnstallError


class AppWithInternals(App[None], inherit_bindings=False):
    _has_theme = False

    def get_css_variables(self) -> dict[str, str]:
        """Textual would work out every shade of its own theme, which is never shown, before the first frame."""
        return super().get_css_variables() if self._has_theme else {}

    def set_first_theme(self, theme: Theme) -> None:
        """Assigning `theme` would parse the styles twice before the first frame."""
        self._has_theme = True
        self.register_theme(theme)
        self.set_reactive(App.theme, theme.name)
        self._refresh_truecolor_filter(self.ansi_theme)
        self.stylesheet.set_variables(self.get_css_variables())

    def write_to_terminal(self, code: str) -> None:
        """Sends an escape code between two frames, never into one."""
        if self._driver and not self.is_headless:
            self._driver.write(code)

    def _fatal_error(self) -> None:
        # Textual's own report prints local variables, which can hold keys.
        error = sys.exception()
        cause = error.error if isinstance(error, WorkerFailed) else error
        report = f"Error: {cause}" if isinstance(cause, UnstallError) else traceback.format_exc()
        self.panic(Text(safe(report)))


class _UnfailingFile(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


class UnfailingDriver(LinuxDriver):
    """Drops what a dead terminal refuses. Textual's writer would die of it, and leave the screen waiting for ever."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._file = io.TextIOWrapper(io.BufferedWriter(_UnfailingFile(2, "w", closefd=False)), "utf-8", "replace")
