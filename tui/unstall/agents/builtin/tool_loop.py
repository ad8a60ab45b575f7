"""One turn: ask the model, run what it asks for, and go on until it has no more to ask."""

import json
import re
import time
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from unstall.agents.base import Event, Reply, Started, TurnRequest
from unstall.agents.builtin import replies, schemas
from unstall.agents.builtin.apis import Response
from unstall.agents.builtin.conversation import Call, Conversation, Step
from unstall.agents.builtin.faults import CutOff
from unstall.agents.builtin.habits import Habits, Sign
from unstall.agents.builtin.model import Model
from unstall.agents.builtin.text_edits import TextEdit, has_stray_code, only_source, text_edits
from unstall.agents.builtin.tools import Tools
from unstall.records import Action

_MOST_PREAMBLES = 3  # responses in a row that hold only commentary
_MOST_BAD_TEXT_EDITS = 2  # after these, a fresh attempt is cheaper than another correction
_INTERRUPTED = "The turn ended while this ran. It may have done part of its work."
_NO_PATH = "Nothing was changed. Put the file's path on the line above the block."
_STOPS_TO_ASK = re.compile(r"\?\W*\Z|^\W*(BLOCKED|NEEDS_HUMAN|WAITING)\b", re.MULTILINE)
_READ_FROM_LINE = re.compile(r"(.+?)(?:[ :]+(?:line=)?(\d+))?")


class ToolLoop:
    def __init__(
        self, request: TurnRequest, model: Model, tools: Tools, habits: Habits, conversation: Conversation
    ) -> None:
        self._request = request
        self._model = model
        self._tools = tools
        self._habits = habits
        self._conversation = conversation
        self._name = model.name_for(request)
        self._as_text = habits.edits_as_text(self._name)
        self._must_call = request.force and request.tools == "all" and not self._as_text
        self._has_called = False
        self._has_edited = False
        self._preambles = 0
        self._bad_text_edits = 0
        self._goes_on = True

    async def events(self) -> AsyncGenerator[Event, None]:
        if self._request.tools == "all":
            self._tools.note_prompt(self._request.prompt)
        # It comes last, since a small model pays little heed to its system prompt.
        how_to_answer = self._how_to_answer() if self._as_text else ""
        exchange = self._conversation.begin("\n".join(filter(None, (self._request.prompt, how_to_answer))))
        while self._goes_on:
            self._conversation.mask_old_output(self._model.window)
            response = Response()
            async with aclosing(self._ask()) as events:
                async for event in events:
                    if isinstance(event, Response):
                        response = event
                    else:
                        yield event
            step = self._step_for(response)
            if step.items:
                exchange.steps.append(step)
            if response.text.strip() and step.calls == response.calls:  # a call that came as text is no reply
                yield Reply(response.text)
            self._goes_on = False
            if self._request.tools != "none":
                async with aclosing(self._act(step, response)) as actions:
                    async for action in actions:
                        yield action
            self._must_call = False

    def _how_to_answer(self) -> str:
        request = self._request
        if request.asks_for_report and self._conversation.has_answers:
            return ""  # It knows the form by now, and would take these words for an order to edit again.
        source = only_source(self._tools.work_files(request.prompt)) if request.tools == "all" else ""
        if source and (source.strip() in request.prompt or self._conversation.has_answers):
            return schemas.HOW_TO_ANSWER_FOR_ONE_FILE
        return schemas.HOW_TO_ANSWER[request.tools]

    async def _ask(self) -> AsyncGenerator[Event | Response, None]:
        request = self._request
        names = [] if self._as_text else schemas.offered(self._name, request.tools, is_forced=self._must_call)
        must_call = schemas.forcible(names) if self._must_call else []
        stream = self._model.respond(self._conversation, request, list(map(schemas.schema, names)), must_call=must_call)
        try:
            async with aclosing(stream):
                async for event in stream:
                    yield event
        except CutOff as cut_off:
            # Small models talk on after their code. The blocks that were finished are as good as any.
            text = cut_off.response.text
            if request.tools != "all" or not (self._edits_in(text) or self._calls_in(text)):
                self._observe_cut_off(cut_off.response)
                raise
            yield cut_off.response

    def _observe_cut_off(self, response: Response) -> None:
        if not self._as_text and not self._has_called and (self._must_call or "```" in response.text):
            self._observe(Sign.SLIPPED)

    def _step_for(self, response: Response) -> Step:
        """Calls that came as text are kept as real ones, so that the model sees the right form from then on."""
        if not response.calls and not self._as_text and (calls := self._calls_in(response.text)):
            return Step(self._name, self._model.items_for(calls), calls)
        return Step(self._name, response.items, response.calls)

    async def _act(self, step: Step, response: Response) -> AsyncGenerator[Event, None]:
        if step.calls:
            self._observe_calls(step.calls, response)
            actions = self._run_calls(step.calls)
        elif self._as_text:
            actions = self._run_text(step, response.text)
        elif response.commentary and not self._must_call and self._preambles + 1 < _MOST_PREAMBLES:
            self._preambles, self._goes_on = self._preambles + 1, True
            return
        else:
            actions = self._learn_from_text(response.text)
        async with aclosing(actions):
            async for event in actions:
                yield event
        if not self._as_text and self._habits.edits_as_text(self._name):
            self._goes_on = False

    async def _run_calls(self, calls: list[Call]) -> AsyncGenerator[Event, None]:
        self._preambles, self._goes_on, has_edited = 0, True, False
        for call in calls:
            if call.name == schemas.STOP and schemas.is_valid(call):
                call.result, self._goes_on = "Stopped.", False
                yield Reply(schemas.arguments_of(call)["reply"])
                return
            yield Started(action := self._begin(call))
            yield (action := await self._finish(call, action))
            self._conversation.shorten_if_repeated(call)
            has_edited = has_edited or bool(action.edits)
        self._has_edited = self._has_edited or has_edited
        if has_edited and self._request.after_edit and (news := await self._tools.after_edit(self._request.after_edit)):
            calls[-1].add_news(news)

    async def _run_text(self, step: Step, text: str) -> AsyncGenerator[Event, None]:
        """An edit ends the turn, since the worker runs the check. Other results then go with the next prompt."""
        calls = self._calls_in(text) or [*map(_edit_call, self._edits_in(text)), *self._orders_in(text)]
        has_edited = has_failed = False
        for call in calls:
            yield Started(action := self._begin(call))
            action = await self._finish(call, action)
            if not action.edits or "\n" in call.result:  # a plain "Wrote a.py." is not worth its tokens
                step.feedback = f"{step.feedback}\n[{action.target}]\n{call.result}".strip("\n")
            yield action
            has_edited = has_edited or bool(action.edits)
            has_failed = has_failed or (action.kind == "write" and not action.ok)
        if not calls and self._request.tools == "all" and has_stray_code(text) and not _STOPS_TO_ASK.search(text):
            step.feedback, has_failed = _NO_PATH, True
        self._bad_text_edits += has_failed
        if has_failed:
            self._goes_on = self._bad_text_edits < _MOST_BAD_TEXT_EDITS
        else:
            self._goes_on = bool(calls) and not has_edited

    async def _learn_from_text(self, text: str) -> AsyncGenerator[Event, None]:
        """The reply that shows a model to need text edits is used as one, if it is plainly for a file of the task."""
        if self._has_edited or _STOPS_TO_ASK.search(text):
            return
        files = self._tools.work_files(self._request.prompt) if "```" in text else {}
        edits = [edit for edit in self._edits_in(text) if edit.path in files]
        if any(edit.changes(files[edit.path]) for edit in edits):
            self._observe(Sign.WROTE_CODE_INSTEAD)
        elif edits or self._must_call or replies.has_broken_call(text):
            self._observe(Sign.SLIPPED)
        for call in map(_edit_call, edits if self._habits.edits_as_text(self._name) else ()):
            yield Started(action := self._begin(call))
            yield await self._finish(call, action)

    def _begin(self, call: Call) -> Action:
        return replace(self._tools.describe(call), started=time.time())

    async def _finish(self, call: Call, action: Action) -> Action:
        call.result = _INTERRUPTED
        action, call.result = await self._tools.run(call, action, self._request, self._model.result_limit)
        return replace(action, ended=time.time())

    def _calls_in(self, text: str) -> list[Call]:
        calls = _calls_from(replies.text_calls(text)) or self._edit_in_a_block(text)
        return calls if self._request.tools != "none" and all(map(schemas.is_valid, calls)) else []

    def _edit_in_a_block(self, text: str) -> list[Call]:
        """A call in a fence with words around it may only be shown. It is run if it edits a file of the task."""
        if self._request.tools != "all" or self._has_edited or "```" not in text or _STOPS_TO_ASK.search(text):
            return []
        files = self._tools.work_files(self._request.prompt)
        calls = (call for block in replies.blocks(text) for call in _calls_from(replies.text_calls(block.code)))
        edits = (call for call in calls if call.name in ("write_file", "edit_file") and schemas.is_valid(call))
        return [call for call in edits if schemas.arguments_of(call)["path"] in files][:1]

    def _edits_in(self, text: str) -> list[TextEdit]:
        if self._request.tools != "all" or not ("```" in text or "~~~" in text):
            return []
        prompt = self._request.prompt
        return text_edits(text, self._tools.work_files(prompt), prompt)

    def _orders_in(self, text: str) -> list[Call]:
        return [_order_call(verb, words) for verb, words in replies.orders(text) if words not in ("path", "command")]

    def _observe_calls(self, calls: list[Call], response: Response) -> None:
        if not any(map(schemas.is_valid, calls)):
            if not response.truncated:
                self._observe(Sign.SLIPPED)
        elif not self._has_called:
            self._has_called = True
            if self._edit_in_a_block(response.text):
                self._observe(Sign.WROTE_CODE_INSTEAD)
            elif self._edits_in(response.text) or _has_doubled_edit(calls):  # It pays for its code twice.
                self._observe(Sign.SLIPPED)
            else:
                self._observe(Sign.CALLED_WHEN_FORCED if self._must_call else Sign.CALLED)

    def _observe(self, sign: Sign) -> None:
        if self._request.tools == "all":
            self._habits.observe(self._name, sign)


def _has_doubled_edit(calls: list[Call]) -> bool:
    edits = [call.arguments for call in calls if schemas.is_valid(call) and schemas.kind_of(call) == "write"]
    return len(set(edits)) < len(edits)


def _calls_from(found: list[replies.TextCall]) -> list[Call]:
    return [Call(uuid.uuid4().hex[:9], name, arguments) for name, arguments in found]


def _edit_call(edit: TextEdit) -> Call:
    return Call("", schemas.DIFF if edit.is_diff else schemas.BLOCK, json.dumps({"path": edit.path, "code": edit.code}))


def _order_call(verb: str, words: str) -> Call:
    if verb == "READ" and (place := _READ_FROM_LINE.fullmatch(words)):
        return Call("", "read_file", json.dumps({"path": place[1], "line": place[2]}))
    return Call("", "shell", json.dumps({"command": words}))
