"""Brings what the sandbox did into a turn: its warnings, and a question for the person about the hosts it refused."""

from dataclasses import dataclass, replace

from unstall.host_question import MOST_HOSTS, question
from unstall.judge.ladder import Decision
from unstall.sandbox import Shell
from unstall.worker.judging import JudgedTurn
from unstall.worker.progress import OpenTask
from unstall.worker.turn import PlayedTurn


@dataclass(slots=True)
class SandboxNews:
    shell: Shell
    _task: int = 0

    def before_turn(self, task: OpenTask) -> None:
        """What the first checks were refused did not stop them, or there would be no turn."""
        self.shell.take_refused_hosts()
        if task.id != self._task:
            self._task = task.id
            self.shell.protect_commits()

    def stopped_check(self, why: str) -> Decision:
        """For a check that the sandbox stopped before the turn."""
        hosts = [str(host) for host in self.shell.take_refused_hosts()]
        return _asking(hosts, why) if hosts else Decision("park", why)

    async def after_turn(self, task: OpenTask, played: PlayedTurn, judged: JudgedTurn) -> JudgedTurn:
        progress, decision = task.progress, judged.decision
        if decision.ends_task:
            await self.shell.end_jobs()  # now, so that what they did to .git is told with this turn
        refused = [str(host) for host in self.shell.take_refused_hosts()]
        played.log.notices += self.shell.take_notices()
        played.log.notices += [f"The sandbox refused {', '.join(refused)}."] if refused else []

        allowed = set(map(str, self.shell.hosts.rules()))
        hosts = [host for host in dict.fromkeys((*refused, *progress.refused_hosts)) if host not in allowed]
        progress.refused_hosts = ()
        if not hosts or decision.step == "land":
            return judged
        # An agent that gets on with the work may have found another way. Its next turn will show.
        is_working = judged.judgement.verdict == "progress" and not judged.judgement.blocker
        is_new = not set(hosts) <= set(progress.asked_hosts)
        if decision.step != "park" and (played.failure or not is_new or (is_working and decision.step == "continue")):
            progress.refused_hosts = tuple(hosts if played.failure else refused)
            return judged
        progress.asked_hosts = tuple(dict.fromkeys((*progress.asked_hosts, *hosts[:MOST_HOSTS])))
        return replace(judged, decision=_asking(hosts, decision.why))


def _asking(hosts: list[str], why: str) -> Decision:
    return Decision("park", f"{question(hosts)} {why}".strip(), is_question=True)
