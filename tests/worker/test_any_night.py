"""Any mix of turns, parks, answers, rewordings, a person's edits, crashes and rollbacks, on the core itself."""

import asyncio
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from support.core import Core, Crash
from support.scripts import shell, turn, write
from support.worker import commit_all, put
from unstall.errors import UnstallError
from unstall.journal import client
from unstall.journal.folder import StateFolder
from unstall.tasks import TaskFile

ANIMALS = ("otter", "heron", "lynx")
FILES = st.sampled_from(["one.py", "two.py", "lib/three.py", "local.ini"])
ENDINGS = st.sampled_from(["More to do.", "DONE", "DONE", "NEEDS_HUMAN: which way?", Crash()])
COMMANDS = st.sampled_from(["git reset -q --hard", "git clean -fdxq", "git stash -qu", "rm -f *.py", "rm -f two.py"])


class Night(RuleBasedStateMachine):
    """Every line that is written says whose it is: `otter_7 = 1` is the otter task's, `person_8 = 1` the person's."""

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.root = Path(self.scratch.name).resolve()
        put(self.root, {"one.py": "start = 1\n", "lib/three.py": "start = 3\n", ".gitignore": "local.ini\nTASKS.md\n"})
        commit_all(self.root)
        put(self.root, {"TASKS.md": "".join(f"- [ ] Teach the shop about the {animal}\n" for animal in ANIMALS)})
        self.loop = asyncio.Runner()
        self.core = self.loop.run(Core(self.root, review=False).__aenter__())
        self.lines = 0
        self.seen = set()  # each file's contents between turns
        self.touched = set()  # the tasks that have changed a file

    def teardown(self):
        self.loop.run(self.core.__aexit__())
        self.loop.close()
        shutil.rmtree(StateFolder.of(self.root).path)
        self.scratch.cleanup()

    @property
    def tasks(self):
        return TaskFile(self.root / "TASKS.md").read()

    def next_animal(self):
        """Not always that of the file's first task: one that was just answered waits for the running one."""
        backlog = self.core.worker.dispatcher.backlog
        return animal_of(backlog.next_task(backlog.read()).text)

    def with_a_line(self, name, author):
        self.lines += 1
        return f"{self.core.text(name) or ''}{author}_{self.lines} = 1\n"

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.suffix in (".py", ".ini") and ".git" not in path.parts)
        return {(path.relative_to(self.root).as_posix(), path.read_text()) for path in paths}

    def play(self, *steps, ending):
        self.seen |= self.files()
        self.loop.run(self.core.tell("beat"))
        self.loop.run(
            self.core.play([*turn("", *steps)[:-1], *(turn(ending) if isinstance(ending, str) else [ending])])
        )

    def steer(self, verb, **fields):
        with suppress(UnstallError):  # A refusal changes nothing, which the invariants check.
            self.loop.run(self.core.tell(verb, **fields))

    @precondition(lambda self: self.tasks.next_auto)
    @rule(name=FILES, by_shell=st.booleans(), ending=ENDINGS)
    def the_agent_edits(self, name, by_shell, ending):
        animal = self.next_animal()
        self.touched.add(animal)
        text = self.with_a_line(name, animal)
        self.play(
            shell(f"mkdir -p lib; echo '{text.splitlines()[-1]}' >> {name}") if by_shell else write(name, text),
            ending=ending,
        )

    @precondition(lambda self: self.tasks.next_auto)
    @rule(command=COMMANDS, ending=ENDINGS)
    def the_agent_destroys(self, command, ending):
        self.touched.add(self.next_animal())
        self.play(shell(command), ending=ending)

    @precondition(lambda self: self.tasks.next_auto)
    @rule(name=FILES)
    def the_person_edits_and_the_agent_claims_it(self, name):
        self.play(shell("true"), lambda: put(self.root, {name: self.with_a_line(name, "person")}), ending="DONE")

    @rule(name=FILES)
    def the_person_edits(self, name):
        put(self.root, {name: self.with_a_line(name, "person")})
        self.play(ending="WAITING: nothing") if self.tasks.next_auto else None

    @rule(animal=st.sampled_from(ANIMALS))
    def the_person_rewords(self, animal):
        text = self.core.text("TASKS.md")
        old, new = (f"Teach the shop about the {animal}", f"Teach our shop about the {animal}")[
            :: 1 if f"the shop about the {animal}" in text else -1
        ]
        put(self.root, {"TASKS.md": text.replace(old, new)})

    @precondition(lambda self: self.tasks.waiting)
    @rule()
    def the_person_answers(self):
        self.steer("answer", task=self.tasks.waiting[0].text, text="This way.")

    @rule(verb=st.sampled_from(["rollback", "keep", "undo_task"]), task_id=st.integers(1, 3))
    def the_person_corrects(self, verb, task_id):
        self.seen |= self.files() if verb != "keep" else set()
        self.steer(verb, task_id=task_id)

    @rule()
    def the_worker_is_restarted(self):
        self.loop.run(self.core.restart())

    @invariant()
    def every_version_between_turns_can_be_restored(self):
        gone = self.seen - self.files()
        self.loop.run(self.core.tell("snapshot"))  # as `unstall restore` does before it lists them
        assert not [(name, text) for name, text in gone - self.files() if text not in self.core.kept(name)]

    @invariant()
    def no_task_is_ticked_on_anothers_work(self):
        records = client.task_records(self.root)
        assert len({animal_of(record.text) for record in records}) == len(records)
        for task in (task for task in self.tasks.tasks if task.state == "done"):
            animal = animal_of(task.text)
            [record] = (record for record in records if animal in record.text)
            added = [
                line
                for line in client.task_diff(self.root, record).splitlines()
                if line.startswith("+") and " = " in line
            ]
            assert record.outcome == "landed" and record.file_count and animal in self.touched
            assert all(line.startswith((f"+{animal}_", "+start")) for line in added), added


def animal_of(text):
    return text.split()[-1]


TestNight = Night.TestCase
# Shrinking a failure would take minutes.
TestNight.settings = settings(max_examples=10, stateful_step_count=18, phases=[Phase.generate])
