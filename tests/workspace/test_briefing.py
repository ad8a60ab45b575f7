from datetime import date

from support.file_clock import wait_for_the_file_clock
from unstall.settings import Settings
from unstall.workspace import stamps
from unstall.workspace.context import briefing, load_context
from unstall.workspace.layout import Layout


def layout_with(root, names, **settings):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("build/\n" if name == ".gitignore" else "Use tabs.\n")
    return Layout(root, root / "TASKS.md", Settings(**settings))


def test_a_trivial_folder_needs_no_briefing(root):
    assert briefing(layout_with(root, ["a.py", "test_a.py", "TASKS.md", "AGENTS.md"]), 4000) == ""


def test_the_outline_shows_work_only_and_stays_as_it_is_when_a_file_is_added(root):
    names = ["src/shop/cart.py", "tests/test_cart.py", "setup.py", ".gitignore", "build/out", "memory/a.md", "TASKS.md"]
    layout = layout_with(root, names)
    before = briefing(layout, 4000)
    (root / "new.py").touch()
    assert briefing(layout, 4000) == before == "[Project files]\nsetup.py src/shop/ tests/test_cart.py"


def test_a_large_project_keeps_its_folders_and_its_rules_within_the_budget(root):
    names = ["app/AGENTS.md", "app/zoo/deep/a.py", *(f"app/module_{number}.py" for number in range(300))]
    layout = layout_with(root, names, project=("app",))
    text = briefing(layout, 4000)
    assert len(text) < 700
    assert "zoo/deep/" in text
    assert text.endswith("[AGENTS.md]\nUse tabs.")
    assert len(briefing(layout, 200)) <= 200


def test_a_control_file_is_read_again_after_any_edit(root, monkeypatch):
    monkeypatch.setattr(stamps, "SETTLED_NANOSECONDS", 0)
    for rule in ("Use tabs.", "Use ruff."):
        (root / "AGENTS.md").write_text(rule)
        wait_for_the_file_clock(root)
        assert load_context(root, 1000, date.today()) == f"[AGENTS.md]\n{rule}"
