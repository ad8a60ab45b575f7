"""A made-up project of ten similar modules, each with its tests."""

NOUNS = ("invoice", "order", "refund", "payment", "voucher", "parcel", "booking", "deposit", "licence", "ticket")

RIGHT_LINE = "    return sum(item.cents for item in items if not item.cancelled)\n"
WRONG_LINE = "    return sum(item.cents for item in items)\n"
LAST_LINE = '    return "\\n".join(lines)\n'
NEW_FUNCTION = '''

def largest(items):
    """The open item with the largest amount, or None."""
    return max((item for item in items if not item.cancelled), key=lambda item: item.cents, default=None)
'''

_MODULE = '''\
"""Reading, grouping and adding up {noun}s."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class {Noun}:
    customer: str
    day: date
    cents: int
    cancelled: bool = False


def parse(line):
    """Reads one line of an export: customer, ISO date, amount, and an optional flag."""
    customer, day, amount, *flags = (field.strip() for field in line.split(","))
    if not customer:
        raise ValueError(f"This {noun} has no customer: {{line!r}}")
    return {Noun}(customer, date.fromisoformat(day), round(float(amount) * 100), "cancelled" in flags)


def total(items):
    """The amount of all {noun}s that still stand, in cents."""
{total}

def by_customer(items):
    groups = defaultdict(list)
    for item in items:
        groups[item.customer].append(item)
    return dict(groups)


def between(items, first, last):
    """The {noun}s from the first day to the last, both included."""
    return [item for item in items if first <= item.day <= last]


def statement(items):
    lines = []
    for customer, own in sorted(by_customer(items).items()):
        lines.append(f"{{customer:<20}}{{total(own) / 100:>10.2f}}")
{last}'''

_TESTS = """\
from datetime import date

from shop import {noun}s

LINES = ["Ada, 2024-03-01, 12.50", "Bo, 2024-03-02, 3.00, cancelled", "Ada, 2024-04-01, 1.25"]
ITEMS = [{noun}s.parse(line) for line in LINES]


def test_parse_reads_the_amount_in_cents():
    assert ITEMS[0].cents == 1250


def test_between_includes_both_days():
    assert len({noun}s.between(ITEMS, date(2024, 3, 1), date(2024, 3, 2))) == 2


def test_total_leaves_out_what_was_cancelled():
    assert {noun}s.total(ITEMS) == 1375
"""

_TEST_OF_NEW_FUNCTION = """

def test_largest():
    assert {noun}s.largest(ITEMS) == ITEMS[0]
    assert {noun}s.largest([]) is None
"""

_AGENTS = """\
# Working on shop
- The code is in shop/, and its tests are in tests/. Run them with `python -m pytest`.
- Amounts are whole cents. Never keep money in a float.
- Use only the standard library. Give every public function a docstring of one line.
"""

# Whatever plugins are installed would otherwise change pytest's output.
_PYTEST_SETTINGS = "[pytest]\naddopts = --disable-plugin-autoload\n"


def project_files(*, with_bugs: bool, unfinished: tuple[str, ...] = ()) -> dict[str, str]:
    """The files, by name. The tests of each noun in `unfinished` also ask for NEW_FUNCTION."""
    files = {"AGENTS.md": _AGENTS, "shop/__init__.py": "", "pytest.ini": _PYTEST_SETTINGS}
    for noun in NOUNS:
        total = WRONG_LINE if with_bugs else RIGHT_LINE
        tests = _TESTS + (_TEST_OF_NEW_FUNCTION if noun in unfinished else "")
        files[f"shop/{noun}s.py"] = _MODULE.format(noun=noun, Noun=noun.title(), total=total, last=LAST_LINE)
        files[f"tests/test_{noun}s.py"] = tests.format(noun=noun)
    return files
