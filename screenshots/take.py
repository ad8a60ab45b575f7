"""Takes the pictures in this folder: the real monitor and worker, on the demo's scripted model. `make screenshots`."""

import asyncio
import io
import os
import re
from collections.abc import Callable
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from textual.color import Color

from unstall.app.main import prepare
from unstall.app.monitor import Monitor
from unstall.app.session import Mode
from unstall.cli.demo import BANNER
from unstall.demo import project
from unstall.demo.stage import staged

HERE = Path(__file__).parent
FIRA_CODE_ASPECT = 1200 / 1950


def save(monitor: Monitor, name: str) -> None:
    width, height = monitor.size
    console = Console(width=width, height=height, file=io.StringIO(), color_system="truecolor", record=True)
    console.print(monitor.screen._compositor.render_update(full=True, simplify=True))
    background, text = (Color.parse(monitor.theme_variables[name]).rgb for name in ("background", "foreground"))
    frame = TerminalTheme(background, text, [background] * 8)
    svg = console.export_svg(title="unstall demo", theme=frame, font_aspect_ratio=FIRA_CODE_ASPECT, unique_id="t")
    # An image may not fetch a web font, so the reader's own is used.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    (HERE / f"{name}.svg").write_text(svg.replace("<svg ", '<svg xml:space="preserve" ', 1), encoding="utf-8")


async def until(condition: Callable[[], object]) -> None:
    async with asyncio.timeout(180):
        while not condition():
            await asyncio.sleep(0.01)


async def take(monitor: Monitor) -> None:
    def forced_and_speaking() -> bool:
        status = monitor.view.status
        running = monitor.view.running
        return bool(running and (running.task, running.rung) == (project.HOPELESS, "force") and status.said)

    async with monitor.run_test(size=(120, 34)) as pilot:
        await until(forced_and_speaking)
        while forced_and_speaking():  # The last picture has most of the reply.
            save(monitor, "monitor")
            await asyncio.sleep(0.03)

        await until(lambda: monitor.view.status.state == "needs_human")
        await pilot.resize_terminal(140, 24)
        await pilot.press("v", "down", "down", "down")
        await pilot.pause(2)
        save(monitor, "review")

        await pilot.press("escape")
        monitor.dashboard.history.select(next(turn.number for turn in monitor.view.recent if turn.verified))
        await pilot.press("enter")
        await pilot.resize_terminal(100, 38)
        await pilot.pause(0.5)
        save(monitor, "turn")

        await pilot.press("escape", "end", "T", "T")
        await pilot.resize_terminal(80, 24)
        await pilot.pause(0.5)
        save(monitor, "light")


def main() -> None:
    os.environ["COLORTERM"] = "truecolor"
    os.environ.pop("NO_COLOR", None)
    with staged() as (root, flags):
        monitor = prepare(root, flags, Mode(start=True, temporary=True, banner=BANNER))
        try:
            asyncio.run(take(monitor))
        finally:
            monitor.session.stop_worker()
            monitor.session.wait_for_worker(30)


if __name__ == "__main__":
    main()
