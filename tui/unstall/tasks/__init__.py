"""Reads and edits a task file, in whichever form its author wrote it. docs/task-file.md lists the forms.

Reading has three steps. `blocks` makes a tree of lines. `reading` walks it into an `outline` of every place that
names a task. `parsed_file` joins those places into one `ParsedTask` each, and sums them up as a `TaskList`.

`edits`, `batch` and `guard` go from text to text. They write through `writing`, which changes only the lines that it
must. `importing` reads the files of other tools.
"""

from unstall.tasks.edits import add_discovery, add_task, answer_task, park, put_before, reopen, tick
from unstall.tasks.file import NOTHING_FOUND, TaskFile, find_task_file
from unstall.tasks.guard import Mended, put_back
from unstall.tasks.model import DECIDED, LeftOut, Task, TaskList, TaskState
from unstall.tasks.parsed_file import parse

__all__ = [
    "DECIDED",
    "NOTHING_FOUND",
    "LeftOut",
    "Mended",
    "Task",
    "TaskFile",
    "TaskList",
    "TaskState",
    "add_discovery",
    "add_task",
    "answer_task",
    "find_task_file",
    "park",
    "parse",
    "put_back",
    "put_before",
    "reopen",
    "tick",
]
