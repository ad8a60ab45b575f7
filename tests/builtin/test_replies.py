import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstall.agents.builtin.replies import blocks, orders, text_calls
from unstall.agents.builtin.text_edits import text_edits

CALL = json.dumps({"name": "shell", "arguments": {"command": "ls"}})
FIX = "```python\ndef shout(text):\n    return text.upper()\n```"
FILES = {"src/words.py": "def shout(text):\n    return text\n", "test_words.py": "def test_shout():\n    pass\n"}


@pytest.mark.parametrize(
    "reply",
    [
        CALL,
        f"[{CALL}]",
        f"```json\n{CALL}\n```",
        f"I will list them.\n<tool_call>\n{CALL}\n</tool_call>",
        f"<think>\nHmm.\n</think>\n[TOOL_CALLS] [{CALL}]",
        '<|python_tag|>{"name": "shell", "parameters": {"command": "ls"}}',
        "<tool_call>\n<function=shell>\n<parameter=command>\nls\n</parameter>\n</function>\n</tool_call>",
    ],
)
def test_a_whole_call_is_found(reply):
    assert text_calls(reply) == [("shell", '{"command": "ls"}')]


@pytest.mark.parametrize(
    "reply",
    [
        f"The log holds:\n\n> {CALL}",
        f"The log holds:\n```json\n{CALL}\n```",
        f"The log holds:\n{CALL}",
        f"The log holds:\n<tool_call>{CALL}</tool_call>",
        f"Like this\n```\n<tool_call>{CALL}</tool_call>",
        f"<tool_call>{CALL}</tool_call>\nis what I found in the file.",
        f"<think>\n<tool_call>{CALL}</tool_call>",
        f"`{CALL}`",
        f"{CALL}\n{CALL[:-2]}",
        '{"name": "shop", "version": 1}',
    ],
)
def test_a_quoted_or_broken_call_is_not(reply):
    assert text_calls(reply) == []


@pytest.mark.parametrize(
    "reply",
    [
        FIX,
        f"**src/words.py**\n\n{FIX}",
        f"### File: `words.py`\n{FIX}",
        f"1. Here is the corrected function:\n\n   {FIX.replace(chr(10), chr(10) + '   ')}",
        FIX.replace("python\n", "python\n# path/to/words.py\n"),
        FIX.replace("python\n", "python src/words.py\n"),
        f"The current code is:\n```python\ndef shout(text):\n    return 1\n```\nIt does not work. Try:\n{FIX}",
        f"The current code returns the text, not its capitals.\n\n{FIX}",
        f"{FIX}\nThen:\n```python\ndef test_shout():\n    assert 1\n```\n```bash\npytest\n```",
    ],
)
def test_the_block_that_is_meant_finds_its_file(reply):
    edits = text_edits(reply, FILES, "Fix shout")
    assert [(edit.path, edit.code) for edit in edits] == [("src/words.py", FIX[10:-3])]


@pytest.mark.parametrize(
    "reply",
    [
        "> " + FIX.replace("\n", "\n> "),
        FIX[:-3],
        f"<think>\n{FIX}\n</think>\nNo.",
        f"For example:\n{FIX}",
        f"Here is the old code.\n{FIX}",
        f"Do not use it.\n{FIX}",
        f"I will not apply this fix:\n{FIX}",
        "```python\ndef unheard_of():\n    pass\n```",
        "src/words.py\n```bash\npython src/words.py\n```",
    ],
)
def test_other_blocks_are_no_edits(reply):
    assert text_edits(reply, FILES, "Fix shout") == []


def test_a_file_or_a_function_that_the_task_asks_for_needs_no_label():
    block = "```python\ndef whisper():\n    pass\n```"
    assert [edit.path for edit in text_edits(block, FILES, "Add whisper()")] == ["src/words.py"]
    assert [edit.path for edit in text_edits(block, FILES | {"new.py": ""}, "Create new.py")] == ["new.py"]


def test_orders_count_only_as_lines_of_their_own():
    reply = "READ: `a.py`\nRUN: ls -l\n\n> RUN: a\n\n```\nRUN: b\n```\nI could RUN: c\n\nThe log says:\nRUN: d"
    assert orders(reply) == [("READ", "a.py"), ("RUN", "ls -l")]


pieces = ["```", "```python", "~~~", "a.py", "RUN: ls", CALL, "<tool_call>", "x = 1", "", "[", "<think>", "</think>"]


@given(st.lists(st.sampled_from(pieces) | st.text(max_size=5)))
def test_nothing_in_a_quotation_is_ever_taken(lines):
    quoted = "".join(f"> {line}\n" for line in "\n".join(lines).replace("</think>", "").splitlines())
    assert (blocks(quoted), orders(quoted), text_calls(quoted)) == ([], [], [])


def test_a_block_may_hold_blocks_of_its_own():
    readme = "# Use\n```sh\nmake\n```\nThat is all.\n"
    assert [block.code for block in blocks(f"README.md\n```markdown\n{readme}```")] == [readme]
    assert blocks(f"README.md\n```markdown\n{readme}") == []
