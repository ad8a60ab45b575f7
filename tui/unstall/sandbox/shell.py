"""Runs the built-in agent's commands and every check."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from unstall.errors import UnstallError
from unstall.host import Host
from unstall.journal.folder import StateFolder
from unstall.sandbox.backend import Isolation
from unstall.sandbox.caches import make_cache
from unstall.sandbox.choosing import choose_backend
from unstall.sandbox.denials import explained
from unstall.sandbox.environment import command_environment, make_temporary, remove_temporary, virtual_environment
from unstall.sandbox.git.guard import GitGuard
from unstall.sandbox.hosts import AllowedHosts
from unstall.sandbox.policy import Policy, make_policy
from unstall.sandbox.session import Result, Session, despite_cancelling
from unstall.settings import Settings
from unstall.workspace.files import is_real_folder
from unstall.workspace.layout import Layout

log = logging.getLogger(__name__)

_LONGEST_COMMAND = 130_000  # bytes: Linux takes no longer argument
_MOST_REMEMBERED = 20


class Shell:
    """Commands run one at a time. What they leave in the background lives until `close`, or the worker's death."""

    _session: Session
    _policy: Policy

    def __init__(self, settings: Settings, layout: Layout, folder: StateFolder, *, guards_git: bool) -> None:
        self.backend = choose_backend(settings)
        self.hosts = AllowedHosts(settings, folder)
        self._settings, self._layout, self._folder = settings, layout, folder
        self._guards_git = guards_git
        self._guard: GitGuard | None = None
        self._is_unchecked = False  # a command or a job may have changed a repository since the guard last looked
        self._one_at_a_time = asyncio.Lock()
        self._notices: list[str] = []
        self._refused: list[Host] = []
        self._temporary = make_temporary(folder)

    @classmethod
    async def open(cls, settings: Settings, layout: Layout, folder: StateFolder, *, guards_git: bool = True) -> "Shell":
        """Raises UnstallError if the sandbox is on and cannot be had.

        A caller that runs only unstall's own commands can do without `guards_git`, and its copy of the repository.
        """
        shell = cls(settings, layout, folder, guards_git=guards_git)
        try:
            await shell._start()
        except BaseException:
            remove_temporary(folder)
            raise
        return shell

    @property
    def isolation(self) -> Isolation:
        return self._session.isolation

    @property
    def open_hosts(self) -> list[str] | None:
        """What commands may reach. None: everything."""
        return list(map(str, self.hosts.rules())) if self.backend and not self.hosts.is_everything else None

    @property
    def temporary(self) -> Path:
        """A folder in which commands can read, write and run. It is their $TMPDIR, and lasts until `close`."""
        return self._temporary

    @property
    def is_busy(self) -> bool:
        return self._one_at_a_time.locked()

    @property
    def has_jobs(self) -> bool:
        """Whether a background job of an earlier command still runs."""
        return self._session.has_jobs

    async def run(self, command: str, cwd: Path, timeout: float, env: Mapping[str, str] = {}) -> Result:
        """Returns when the command's shell exits. A timeout, or cancelling this, ends all that the command started.

        `env` adds variables. Raises UnstallError if the command was lost, which says nothing about the command.
        """
        if len(command.encode(errors="replace")) > _LONGEST_COMMAND:
            return Result(f"The command is over {_LONGEST_COMMAND:,} bytes. Put it in a file, and run that.", 126)
        async with self._one_at_a_time:
            await despite_cancelling(self._prepare(timeout))
            activated = virtual_environment(self._layout.code_folder, self._session.search_path)
            try:
                result, traffic = await self._session.run(command, cwd, timeout, {**activated, **env})
            finally:
                notices = await despite_cancelling(self._check_repositories())
        if self.backend:
            result = explained(result, command, cwd, self._policy, self.backend.denial_words, traffic)
        self._refused = list(dict.fromkeys((*self._refused, *result.refused)))[-_MOST_REMEMBERED:]
        return result.with_notes(notices)

    async def end_jobs(self) -> None:
        async with self._one_at_a_time:
            if self.has_jobs:
                await self._session.close()
            await self._check_repositories()

    def decides_what_git_runs(self, path: Path) -> bool:
        """Whether it is a hook, or an included file of settings, that lies outside .git."""
        return bool(self._guard and self._guard.is_fixed(path))

    def protect_commits(self) -> None:
        """Commands may amend and drop their own commits until this is called, as it is when a task begins."""
        if self._guard:
            self._guard.protect_commits()

    def take_notices(self) -> list[str]:
        """What has been put back in a repository since the last call, in words for the person."""
        notices, self._notices = self._notices, []
        return notices

    def take_refused_hosts(self) -> list[Host]:
        """The hosts that commands have needed since the last call, and that are still not allowed."""
        refused, self._refused = self._refused, []
        return [host for host in refused if host not in self.hosts.rules()]

    async def close(self) -> None:
        await self._session.close()
        try:
            await self._check_repositories()
            if self._guard:
                await asyncio.to_thread(self._guard.finish_copying)
        except (UnstallError, OSError) as error:
            log.warning("%s", error)
        finally:
            remove_temporary(self._folder)

    async def _prepare(self, timeout: float) -> None:
        await self._check_repositories()
        if self._needs_new_session():
            await self._session.close()
            await self._check_repositories()
            await self._start()
        elif self._guard and not self._is_unchecked:
            await asyncio.to_thread(self._guard.remember)
        if self._guard:
            await asyncio.to_thread(self._guard.expect_commands, timeout)
            self._is_unchecked = True

    def _needs_new_session(self) -> bool:
        """The sandbox opens files and not names, so one that was replaced, such as ~/.gitconfig, needs a new sandbox.

        That would end the background jobs, so it waits for them unless nothing can work meanwhile.
        """
        replaced = self._session.replaced_paths()
        if not self._session.alive or replaced & {self._temporary, *self._layout.folders}:
            return True
        return bool(replaced) and not self.has_jobs

    async def _start(self) -> None:
        if not is_real_folder(self._temporary):
            self._temporary = make_temporary(self._folder)
        if not self.backend:
            environment = command_environment(self._settings, self._folder, self._temporary, None)
            self._session = await Session.unconfined(environment, self._temporary)
            return
        cache = await asyncio.to_thread(make_cache, self._layout)
        self._policy = await asyncio.to_thread(self._make_policy, cache)
        environment = command_environment(self._settings, self._folder, self._temporary, cache)
        self._session = await Session.confined(self.backend, self._policy, environment, self.hosts, self._folder.path)

    def _make_policy(self, cache: Path) -> Policy:
        policy = make_policy(self._settings, self._layout, (self._temporary, cache))
        if not self._guards_git:
            return policy
        if not self._guard:
            self._guard = GitGuard(self._layout, self._folder.path / "git", policy)
            self._tell(self._guard.recover())
        self._guard.policy = policy
        self._guard.remember()
        self._guard.commands_ended()
        protected = (path for path in self._guard.paths_to_protect() if path.exists() and not path.is_symlink())
        return replace(policy, read_only=tuple(protected))

    async def _check_repositories(self) -> list[str]:
        if not self._guard or not self._is_unchecked:
            return []
        had_jobs = self.has_jobs
        try:
            notices = await asyncio.to_thread(self._guard.put_back, self._session.still_read_only())
            if not had_jobs:
                self._guard.commands_ended()
        except OSError as error:
            raise UnstallError(f"Cannot check .git after a command: {error}. Commands wait until it can be.") from error
        self._is_unchecked = had_jobs
        self._tell(notices)
        return notices

    def _tell(self, notices: list[str]) -> None:
        for notice in notices:
            log.warning("%s", notice)
        self._notices = list(dict.fromkeys((*self._notices, *notices)))[-_MOST_REMEMBERED:]
