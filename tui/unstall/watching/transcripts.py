"""All of an agent's conversations in one workspace, as one stream. Only those that change are opened."""

import logging
import time
from collections.abc import Collection, Iterator
from itertools import takewhile
from pathlib import Path

from unstall.agents.openclaw.sessions import is_writing
from unstall.agents.transcripts.base import Item, Reader
from unstall.agents.transcripts.following import Followed, LineFile, Log
from unstall.agents.transcripts.openclaw_sqlite import Database, SessionRows
from unstall.watching.watched_agent import WatchedAgent
from unstall.workspace.layout import Layout

log = logging.getLogger(__name__)

Conversation = Followed[Reader]
_Stamp = tuple[float, int]  # of the last change, and the size

# SQLite's write to the file, which is the only event, comes before its commit can be seen.
_SETTLING_SECONDS = 3
_REMEMBERED_SECONDS = 86_400  # A loop may start a new transcript every minute, for weeks.


class Transcripts:
    def __init__(self, agent: WatchedAgent, layout: Layout, patience: float) -> None:
        """A turn that has been silent for `patience` seconds is taken to have died."""
        self._agent = agent
        self._layout = layout
        self._patience = patience
        self._since = time.time()  # what was recorded before this is no news
        self._conversations: dict[Path | str, Conversation] = {}
        self._changed_at: dict[Path | str, float] = {}  # for each conversation, the oldest first
        self._unread: list[Conversation] = []  # one stays here if reading it fails
        self._stamps: dict[Path, _Stamp] = {}
        self._database = Database(agent.openclaw.database) if agent.openclaw else None
        self._database_stamp = (0.0, 0)
        self._last_events: dict[str, int] | None = None
        self.is_settling = False  # more may show without another file event

    @property
    def in_turn(self) -> bool:
        """Whether the agent is at work, even on a turn that began before the watch did."""
        openclaw = self._agent.openclaw
        return any(map(self._is_here, self._open())) or bool(openclaw and is_writing(openclaw))

    def news(self, touched: Collection[Path] | None) -> Iterator[tuple[Conversation, Item]]:
        """What was recorded since the last call, in the files that were touched, or in any if that is not known."""
        self._unread += self._changed_files(touched)
        self._unread += self._changed_sessions()
        while self._unread:
            conversation = self._unread[0]
            # Whether it is in this workspace is known only once its first record is read.
            yield from ((conversation, item) for item in conversation.news() if self._is_here(conversation))
            del self._unread[0]
        for conversation in self._open():
            if time.time() - conversation.heard_at > self._patience:
                yield from ((conversation, item) for item in conversation.reader.finish())
        self._forget_old()

    def _forget_old(self) -> None:
        """A forgotten conversation that goes on is read again from its start, and only its new records are told."""
        self._since = max(self._since, time.time() - _REMEMBERED_SECONDS)
        oldest_kept = self._since - self._patience
        for name in list(takewhile(lambda name: self._changed_at[name] < oldest_kept, self._changed_at)):
            del self._conversations[name], self._changed_at[name]
            if isinstance(name, Path):
                del self._stamps[name]

    def _open(self) -> list[Conversation]:
        return [each for each in self._conversations.values() if each.reader.in_turn]

    def _is_here(self, conversation: Conversation) -> bool:
        if self._agent.openclaw:  # It keeps each workspace's transcripts apart.
            return True
        if folder := conversation.reader.workspace:
            return "\0" not in folder and self._layout.contains(folder)
        return not conversation.reader.in_turn  # Its file is gone, and the end of its turn must still be told.

    def _changed_files(self, touched: Collection[Path] | None) -> Iterator[Conversation]:
        agent = self._agent
        if touched is None:
            paths = {*agent.folder.glob(agent.pattern), *self._stamps}
        else:
            paths = {path for path in touched if path.match(agent.pattern) and path.is_relative_to(agent.folder)}
        # A file that is renamed is reported under its new name only.
        paths.update(path for path in self._stamps if self._conversations[path].reader.in_turn)
        for stamp, path in sorted((_stamp(path), path) for path in paths):
            is_recent = path in self._stamps or stamp[0] > self._since - self._patience
            if is_recent and stamp != self._stamps.get(path):
                self._stamps[path] = stamp
                yield self._conversation(path, LineFile(path))

    def _changed_sessions(self) -> Iterator[Conversation]:
        if not (database := self._database):
            return
        stamp = max(_stamp(database.path), _stamp(Path(f"{database.path}-wal")))
        was_settling, self.is_settling = self.is_settling, 0 <= time.time() - stamp[0] < _SETTLING_SECONDS
        if (stamp == self._database_stamp and not was_settling) or not database.has_transcripts():
            return
        now, known = database.sessions(), self._last_events
        if known is None:
            recent = database.recent_sessions()
            known = {session: last for session, last in now.items() if session not in recent}
        for session in {**known, **now}:
            if known.get(session) != now.get(session):
                yield self._conversation(session, SessionRows(database, session))
        self._last_events, self._database_stamp = now, stamp

    def _conversation(self, name: Path | str, records: Log) -> Conversation:
        """For one that has just changed."""
        if name not in self._conversations:
            self._conversations[name] = Followed(records, self._agent.reader, self._since)
        self._changed_at.pop(name, None)
        self._changed_at[name] = time.time()
        return self._conversations[name]


def _stamp(path: Path) -> _Stamp:
    try:
        info = path.stat()
    except OSError as error:
        log.debug("Cannot look at %s: %s", path, error)
        return 0, 0
    return (info.st_ctime, info.st_size) if info.st_size else (0, 0)
