"""What is known of one run of OpenClaw's command line: from its transcript as it grows, and from its output."""

import logging
import re
import time
from collections.abc import Iterator

from unstall.agents.base import AgentError, Event, Notice, Reply, Spent, UsageLimit
from unstall.agents.failures import failure, failure_in_reply, known_failure
from unstall.agents.openclaw.config import AgentConfig
from unstall.agents.openclaw.output import Output
from unstall.agents.openclaw.sessions import find_log
from unstall.agents.program import Program
from unstall.agents.transcripts.base import Began, Ended, not_understood
from unstall.agents.transcripts.following import Followed
from unstall.agents.transcripts.openclaw import OpenClawReader
from unstall.errors import UnstallError
from unstall.text import one_line

log = logging.getLogger(__name__)

AGENT = OpenClawReader.agent
_EXIT_SECONDS = 90  # after the end of its turn, in which it may still compact the conversation
_BAD_THINKING = re.compile(r'Thinking level "\w+" is (?:not|only) supported|Invalid thinking level')
_NOT_SET_UP = re.compile(
    r"unknown option|[Ii]nvalid config|Config invalid|Unknown (?:agent|model)|No API key found"
    r"|harness runtime \S+ is unavailable"
)


class ThinkingRefused(AgentError):
    """The model does not have this thinking level, so the turn never began."""


class RunLog:
    def __init__(self, config: AgentConfig, conversation: str) -> None:
        self.conversation = conversation
        self.ended: Ended | None = None
        self._has_begun = False
        self._has_usage = False
        self._reply = ""
        self._unreadable = ""  # why the transcript could not be read, the last time that it was tried
        self._followed: Followed[OpenClawReader] | None = None
        self._config = config
        self._since = time.time()
        self._heard_at = time.monotonic()

    @property
    def reader(self) -> OpenClawReader:
        return self._followed.reader if self._followed else OpenClawReader()

    @property
    def is_hanging(self) -> bool:
        """Whether the turn has ended well, and the program has long been silent and not exited."""
        return bool(self.ended and not self.ended.error) and time.monotonic() - self._heard_at > _EXIT_SECONDS

    def news(self) -> Iterator[Event]:
        try:
            # Until the prompt shows, OpenClaw may yet move the conversation to a new transcript, as it does each night.
            if not self._has_begun and (found := find_log(self._config, self.conversation)):
                self._followed = Followed(found, OpenClawReader, self._since)
            for item in self._followed.news() if self._followed else ():
                self._heard_at = time.monotonic()
                if isinstance(item, Began):
                    self._has_begun, self.ended = True, None
                elif isinstance(item, Ended):
                    self.ended = item
                else:
                    self._has_usage = self._has_usage or isinstance(item, Spent)
                    self._reply = item.text if isinstance(item, Reply) else self._reply
                    yield item
            self._unreadable = ""
        except (UnstallError, OSError) as error:  # Early in a run, the database may be only half made.
            log.debug("Cannot read OpenClaw's transcript yet: %s", error)
            self._unreadable = str(error)

    def last_news(self, output: Output) -> Iterator[Event]:
        """The output fills in for a transcript that has no end, though the run had one."""
        yield from self.news()
        if not self._has_usage and (output.usage.input or output.usage.output):
            yield Spent(output.usage, output.model)
        if self.ended or output.reply is None or output.error:
            return
        if self._unreadable:
            yield not_understood(AGENT, self._unreadable)
        elif not self._has_begun:
            yield Notice(self._no_transcript, calls_hidden=True)
        yield Reply(output.reply)

    def failure(self, program: Program, output: Output) -> AgentError | None:
        recorded = self.ended.error if self.ended else None
        printed = known_failure(AGENT, output.error) if output.error else None
        # The transcript has the provider's own words, but often only the output says when a limit lifts.
        if recorded:
            return printed if isinstance(printed, UsageLimit) and printed.resets_at else recorded
        if self.ended and self._reply.strip() and not printed:
            return None  # The reply stands, whatever went wrong in cleaning up.
        if program.exit_code or output.error:
            return self._explain(program, output.error)
        if not self._has_begun and output.reply is None:
            return AgentError(self._unreadable or self._no_transcript)
        return failure_in_reply(AGENT, output.reply or "")

    def _explain(self, program: Program, message: str) -> AgentError:
        if not self._has_begun and _BAD_THINKING.search(message or program.stderr):
            return ThinkingRefused(f"{AGENT} failed: {one_line(message or program.stderr, 400)}")
        error = failure(AGENT, message) if message else program.failure()
        if not self._has_begun and _NOT_SET_UP.search(message or program.stderr):
            return AgentError(str(error), fatal=True)
        return error

    @property
    def _no_transcript(self) -> str:
        return (
            f"OpenClaw left no transcript that unstall can read in {self._config.database.parents[1]}. Its format may "
            "be newer than unstall knows. If it keeps its state elsewhere, set OPENCLAW_STATE_DIR."
        )
