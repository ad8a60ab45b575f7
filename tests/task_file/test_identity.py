import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstall.tasks import parse
from unstall.tasks.identity import find_again


def line_of(old, new, line=1):
    """The line that the task of that line has gone to."""
    before = parse(old)
    found = find_again(next(task for task in before.tasks if task.line == line), before, parse(new))
    return found and found.line


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("Add refnds to cart.py", "Add refunds to cart.py", True),
        ("Add refunds", "Add refunds, in euros only", True),
        ("Add refunds to the cart module", "Support refunds in the cart module", True),
        ("Add refunds to cart.py", "Add coupons to cart.py", False),
        ("Add refunds to the cart\n  - CHECK: make", "Add coupons to the cart\n  - CHECK: make", False),
        ("Add refunds to the cart\n  - CHECK: make a", "Support refunds in the cart\n  - CHECK: make a", True),
        ("给购物车添加退款", "给购物车增加退款功能", True),
        ("Create one.py", "Create two.py", False),
        ("Create part1.py", "Create part2.py", False),
        ("Build item 3\n  - CHECK: make", "Paint the shed\n  - CHECK: make", False),
    ],
)
def test_a_rewording_is_the_same_task_and_another_task_is_not(old, new, is_same):
    assert line_of(f"- [ ] {old}\n", f"- [ ] {new}\n") == (1 if is_same else None)


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("## Web\n- [ ] Add logging\n", "## API\n- [ ] Add logging\n## Web\n- [ ] Add logging\n", 4),
        ("## Web\n- [ ] Add logging\n", "## Web\n- [ ] Add logging\n## API\n- [ ] Add logging\n", 2),
        ("#\n- [ ] Log\n  - web\n- [ ] Log\n  - api\n", "#\n- [ ] Log\n  - api\n- [ ] Log\n  - web\n", 4),
        ("## Web\n- [ ] Log\n## API\n- [ ] Log\n", "## Web\n- [x] Log\n## API\n- [ ] Log\n", 2),
        ("## Web\n- [ ] Log\n## API\n- [ ] Log\n", "## API\n- [ ] Log\n", None),
    ],
)
def test_twins_are_told_apart(old, new, line):
    assert line_of(old, new, 2) == line


@given(st.permutations(["Add tax", "Add taxes", "Fix the cart", "Fix the card", "Write docs"]), st.integers(1, 5))
def test_a_task_is_found_wherever_it_is_moved(order, line):
    old = sorted(order)
    assert line_of(*("".join(f"- [ ] {text}\n" for text in texts) for texts in (old, order)), line) == 1 + order.index(
        old[line - 1]
    )
