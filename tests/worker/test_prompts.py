"""What the first prompt of a conversation shows."""

from dataclasses import replace

from support.core import Core
from support.worker import put

FILES = {
    "TASKS.md": "- [ ] Fix app.py\n  - CHECK: cat test_app.py tests/test_long.py settings.yaml > /dev/null; false\n",
    "app.py": "PORT = 80\n",
    "test_app.py": "assert PORT == 8080\n",
    "tests/test_long.py": "assert LONG\n" * 1000,
    "settings.yaml": "region: north\n",
}


async def test_of_the_files_that_the_check_names_only_short_tests_are_shown(root):
    put(root, FILES)
    async with Core(root) as core:
        await core.play("Soon.")
    assert "PORT = 80" in core.prompt and "PORT == 8080" in core.prompt
    assert "LONG" not in core.prompt and "north" not in core.prompt


async def test_a_model_without_tools_is_shown_no_tests(root):
    put(root, FILES)
    async with Core(root) as core:
        core.agent.capabilities = replace(core.agent.capabilities, edits_as_text=True)
        await core.play("Soon.")
    assert "PORT = 80" in core.prompt and "PORT == 8080" not in core.prompt
