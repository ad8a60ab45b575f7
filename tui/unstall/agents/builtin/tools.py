"""What runs when the model calls a tool. All that it is told passes through the masker."""

import asyncio
import logging
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from unstall.agents.base import TurnRequest
from unstall.agents.builtin import finding
from unstall.agents.builtin.conversation import Call
from unstall.agents.builtin.disk import Disk, Refused
from unstall.agents.builtin.editing import Edited, Editor
from unstall.agents.builtin.edits import BadEdit
from unstall.agents.builtin.edits.patches import read_patch
from unstall.agents.builtin.schemas import BLOCK, DIFF, arguments_of, kind_of
from unstall.masking import MaskedValueError, Masker
from unstall.records import Action, Edit
from unstall.sandbox import Shell
from unstall.text import clip
from unstall.workspace.layout import Layout, mentions

log = logging.getLogger(__name__)

_MOST_NAMED = 50  # files of one prompt
_FENCED = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
_FILE_NAME = re.compile(r"(?!(?i:node|next|vue|nuxt|express|react)\.js)[\w./-]*\w\.[A-Za-z]\w*")


class Tools:
    """One conversation's tools, which remember what it has seen of the files."""

    def __init__(self, layout: Layout, shell: Shell, masker: Masker, command_seconds: float) -> None:
        self._layout = layout
        self._disk = Disk(layout, shell.decides_what_git_runs)
        self._editor = Editor(self._disk, masker)
        self._shell = shell
        self._masker = masker
        self._command_seconds = command_seconds

    def fresh(self) -> "Tools":
        """The tools for a new conversation."""
        return Tools(self._layout, self._shell, self._masker, self._command_seconds)

    def note_prompt(self, prompt: str) -> None:
        """Takes the files that a prompt names as seen, with those that it names and are yet to be made."""
        existing = filter(self._is_file, mentions(prompt))
        wanted = filter(_FILE_NAME.fullmatch, mentions(_FENCED.sub("", prompt)))
        for name in list(dict.fromkeys((*existing, *wanted)))[:_MOST_NAMED]:
            try:
                self._editor.note_named(self._disk.resolve(name, None), prompt)
            except (Refused, OSError, ValueError) as error:
                log.debug("%s in the prompt is no file to edit: %s", name, error)

    def _is_file(self, word: str) -> bool:
        return any(os.path.isfile(os.path.join(folder, word)) for folder in self._layout.folders)

    def work_files(self, prompt: str) -> dict[str, str]:
        """The text of each work file that has been named or read, by the path that the model knows it by."""
        files = {}
        for path in self._editor.seen.paths:
            try:
                if self._layout.role(path, prompt) == "work":
                    files[self._disk.shown(path)] = self._editor.text_of(path)
            except (Refused, OSError) as error:
                log.debug("%s can no longer be read: %s", path, error)
        return files

    def describe(self, call: Call) -> Action:
        """The call as the worker sees it before it runs, with its files named as in the layout."""
        try:
            arguments = arguments_of(call)
            kind = kind_of(call)
            if call.name == "apply_patch":
                parts = read_patch(arguments["input"])
                names = [self._disk.name(path, writing=True) for each in parts for path in each.paths]
                return Action(kind, call.name, names[0], edits=tuple(map(Edit, names)))
            if call.name in ("shell", "search"):
                return Action(kind, call.name, arguments.get("command") or arguments.get("text", ""))
            return Action(kind, call.name, self._disk.name(arguments.get("path") or ".", writing=kind == "write"))
        except (Refused, BadEdit, OSError, ValueError):
            return Action("other", call.name, clip(call.arguments, 200))  # `run` says what is wrong with it

    async def run(self, call: Call, action: Action, request: TurnRequest, limit: int) -> tuple[Action, str]:
        """The finished action, and what the model is told, in about `limit` characters at most."""
        action = replace(action, edits=())
        try:
            arguments = arguments_of(call)
            if request.tools not in ("all", kind_of(call)):
                raise Refused("Nothing may be changed or run in this turn.")
            if call.name == "shell":
                return await self._command(action, limit)
            self._masker.refresh()
            if kind_of(call) == "write":
                # Writes are not given to a thread, where one could land after its turn was cut.
                edited = self._edit(call.name, arguments, request.work_only)
                action = replace(action, edits=edited.edits, output=edited.told)
            else:
                action = replace(action, output=await self._look(call.name, arguments, request.work_only, limit))
            return action, self._masker.mask_for_model(action.output) or "(nothing)"
        except Refused as refusal:
            action = replace(action, ok=False, output=str(refusal), denied=refusal.denied)
        except (BadEdit, MaskedValueError) as error:
            action = replace(action, ok=False, output=str(error))
        except OSError as error:
            action = replace(action, ok=False, output=f"{action.target}: {error.strerror}.")
        except (ValueError, RecursionError) as error:  # a null byte, a line that is no number, endless nesting
            action = replace(action, ok=False, output=f"Bad argument: {error}.")
        return action, f"Error: {clip(self._masker.mask_for_model(action.output), limit)}"

    async def after_edit(self, check: Callable[[], Awaitable[str]]) -> str:
        """A check may format the files, which is no edit by the person."""
        with self._editor.seen.own_changes():
            return await check()

    def _edit(self, tool: str, arguments: dict[str, str], work_only: finding.Allowed) -> Edited:
        def resolve(given: str) -> Path:
            return self._disk.resolve(given or ".", work_only, writing=True)

        if tool == "apply_patch":
            return self._editor.apply_patch(arguments["input"], resolve)
        path = resolve(arguments["path"])
        if tool == "edit_file":
            return self._editor.replace(path, arguments["old"], arguments["new"])
        if tool == BLOCK:
            return self._editor.merge(path, arguments["code"])
        if tool == DIFF:
            return self._editor.apply_diff(path, arguments["code"])
        return self._editor.write(path, arguments["content"])

    async def _look(self, tool: str, arguments: dict[str, str], work_only: finding.Allowed, limit: int) -> str:
        path = self._disk.resolve(arguments.get("path") or ".", work_only)
        if tool == "search":
            text = arguments["text"]
            return await asyncio.to_thread(finding.search, self._disk, self._masker, path, text, work_only, limit)
        if tool == "list_files" or path.is_dir():
            return await asyncio.to_thread(finding.list_files, self._disk, path, work_only, limit)
        return self._editor.read(path, int(arguments.get("line") or 1), limit)

    async def _command(self, action: Action, limit: int) -> tuple[Action, str]:
        with self._editor.seen.own_changes(), self._masker.restoring(action.target):
            result = await self._shell.run(action.target, self._layout.code_folder, self._command_seconds)
        self._masker.refresh()
        ending = f"[exit {result.exit_code}]"
        if result.timed_out:
            ending = f"[stopped after {self._command_seconds:g} s; run long jobs in the background]"
        output = clip(self._masker.mask_for_model(result.output), limit).rstrip("\n")
        told = "\n".join(filter(None, (output, ending, self._masker.mask_for_model(result.denied))))
        return replace(action, output=result.output, ok=result.exit_code == 0, denied=result.denied), told
