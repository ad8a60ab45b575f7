"""What a shell command did to files, as far as its text tells."""

import re
from collections.abc import Iterator
from dataclasses import replace
from posixpath import basename

from unstall.agents.transcripts.patches import patch_edits
from unstall.judge.commands import LONGEST_READ, steps, without_heredocs, written_paths
from unstall.records import Edit

_NO_CONTENT = ("mkdir", "rmdir", "touch")
_HEREDOC = re.compile(r"^([^\n<]*+<<-?[ \t]*['\"]?(\w+).*)\n((?:(?![ \t]*\2$).*\n)*+)", re.MULTILINE)
_DIFF_TARGET = re.compile(r"^\+\+\+ (?:b/)?(?!/dev/null)(\S+)", re.MULTILINE)
_NAME = r"""\(\s*['"]([^'"\n]{1,300})['"]"""
_OPENED = re.compile(rf"""open{_NAME}\s*,\s*(?:mode=)?['"][wax]|(?:write|append)File(?:Sync)?{_NAME}""")
_PATH = re.compile(rf"Path{_NAME}")


def shell_edits(command: str) -> list[Edit]:
    """An append is an edit that replaces nothing. `new` is None where the command does not spell the text out."""
    if "*** Begin Patch" in command:
        return list(patch_edits(command))
    if not (paths := dict.fromkeys(written_paths(command) + _scripted(command))):
        return []
    operands = [word for step in steps(command) if step.program in _NO_CONTENT for word in step.operands]
    empty = {basename(word.rstrip("/")) for word in operands}
    texts: dict[str, list[Edit]] = {}
    for edit in (*_from_heredocs(command), *_echoed(command)):
        texts.setdefault(basename(edit.path), []).append(edit)
    edits = []
    for path in paths:
        name = basename(path)
        if name in texts:
            edits += [edit if edit.path == path else replace(edit, path=path) for edit in texts[name]]
        elif name not in empty:
            edits.append(Edit(path))
    return edits


def _from_heredocs(command: str) -> Iterator[Edit]:
    for header, _, body in _HEREDOC.findall(command) if "<<" in command else ():
        if all(step.sort != "experiment" for step in steps(header)):
            appends = ">>" in header or "tee -a" in header
            for path in written_paths(header)[-1:]:
                yield Edit(path, "" if appends else None, body)


def _echoed(command: str) -> Iterator[Edit]:
    echoes = [step for step in steps(command) if step.program in ("echo", "printf") and step.outputs]
    if not echoes or len(script := without_heredocs(command)) > LONGEST_READ:  # Its steps then lack some of the text.
        return
    for step in echoes:
        text = " ".join(step.words[1:]).removeprefix("-e ").replace("\\n", "\n") + "\n"
        for path in step.outputs:
            appends = any(f">>{gap}{path}" in script for gap in ("", " ", ' "', " '"))
            yield Edit(path, "" if appends else None, text)


def _scripted(command: str) -> list[str]:
    """The files that an inline script, a diff or an in-place Perl names."""
    paths: list[str] = []
    runs_script = applies_diff = False
    for step in steps(command):
        runs_script |= step.program.startswith(("python", "node"))
        applies_diff |= step.program == "patch" or step.words[:2] == ("git", "apply")
        if step.program == "perl" and any(re.match(r"-\w*i", word) for word in step.words):
            paths += step.operands[-1:]
    if runs_script:
        paths += [opened or written for opened, written in _OPENED.findall(command)]
        if ".write_text(" in command or ".write_bytes(" in command:
            paths += _PATH.findall(command)
    if applies_diff:
        paths += _DIFF_TARGET.findall(command)
    return paths
