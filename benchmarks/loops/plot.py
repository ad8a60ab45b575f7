"""Tasks solved against tokens spent, as an SVG: what each loop solves if it is stopped at a budget for each task."""

import math
from html import escape

from benchmarks.loops.loops import LOOPS
from benchmarks.loops.table import by_loop
from benchmarks.loops.trial import Trial

_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 500, 20, 280
_BUDGETS = (300, 1000, 3000, 10_000, 30_000)
_COLOURS = ("#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#555555")  # told apart by colour-blind readers too


def plot(trials: list[Trial]) -> str:
    groups = {name: group for name, group in by_loop(trials).items() if not LOOPS[name].stalled}
    most_tasks = max([1, *map(len, groups.values())])
    shapes = _axes(most_tasks)
    for row, (name, group) in enumerate(groups.items()):
        stroke = f'fill="none" stroke="{_COLOURS[row]}" stroke-width="2"'
        legend_y = _TOP + 10 + 20 * row
        shapes += [
            f'<path d="{_steps(group, most_tasks)}" {stroke}/>',
            f'<path d="M{_RIGHT + 15} {legend_y}h20" {stroke}/>',
            _text(_RIGHT + 42, legend_y + 4, f"{LOOPS[name].title} ({len(group)} tasks)", "start"),
        ]
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 330" font-family="sans-serif" font-size="12">'
    return "\n".join([opening, '<rect width="740" height="330" fill="white"/>', *shapes, "</svg>\n"])


def _steps(trials: list[Trial], most_tasks: int) -> str:
    costs = sorted(trial.tokens for trial in trials if trial.solved)
    steps = (f"H{_x(cost)}V{_y(solved, most_tasks)}" for solved, cost in enumerate(costs, 1))
    return f"M{_LEFT} {_BOTTOM}{''.join(steps)}H{_RIGHT}"


def _axes(most_tasks: int) -> list[str]:
    shapes = [
        _text(_LEFT, _TOP - 8, "Tasks solved", "start"),
        _text((_LEFT + _RIGHT) // 2, _BOTTOM + 40, "Tokens allowed for each task (log scale)", "middle"),
    ]
    for budget in _BUDGETS:
        shapes.append(f'<path d="M{_x(budget)} {_TOP}V{_BOTTOM}" stroke="#ddd"/>')
        shapes.append(_text(_x(budget), _BOTTOM + 18, f"{budget:,}", "middle"))
    for solved in range(0, most_tasks + 1, 5 if most_tasks > 10 else 1):
        shapes.append(f'<path d="M{_LEFT} {_y(solved, most_tasks)}H{_RIGHT}" stroke="#ddd"/>')
        shapes.append(_text(_LEFT - 8, _y(solved, most_tasks) + 4, str(solved), "end"))
    return shapes


def _x(tokens: int) -> int:
    share = math.log(tokens / _BUDGETS[0]) / math.log(_BUDGETS[-1] / _BUDGETS[0])
    return round(_LEFT + min(max(share, 0), 1) * (_RIGHT - _LEFT))


def _y(solved: int, most_tasks: int) -> int:
    return round(_BOTTOM - solved / most_tasks * (_BOTTOM - _TOP))


def _text(x: int, y: int, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
