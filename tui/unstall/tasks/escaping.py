"""Makes an agent's words one piece of text that the task file cannot take for anything else."""

import re

from unstall.tasks import marks, words
from unstall.tasks.blocks import INVISIBLE, Node
from unstall.tasks.outline import ANSWER, PARKED
from unstall.tasks.tables import BREAK
from unstall.text import one_line

LONGEST = 2000

_MARKUP = re.compile(r"(?!#\d)[^\w`./\"']|_|```|\d+[.)](?:\s|$)")


def remark(text: str) -> str:
    """For the end of a line, after a label or a task."""
    line = one_line(INVISIBLE.sub("", text).replace("\ufeff", " "), LONGEST).replace("<!--", "<\\!--")
    line = BREAK.sub(lambda match: "<\\" + match[0][1:], line)
    return line.replace(PARKED.strip(), "- parked:").replace(ANSWER, "Answer:")


def item(text: str) -> str:
    """For the start of a list item, a heading or a cell. Quotes make it literal where it would mean something."""
    line = remark(text)
    if re.fullmatch("“[^“”]+”", line):
        return line
    node = Node("item", 0, 1, line)
    title = marks.title(node)
    means_more = title.marks or title.priority is not None or words.priority(line) is not None or marks.field(node)
    names_a_part = words.section(line) or words.field(line) or marks.is_label(node) or words.is_nothing(line)
    unbalanced = any(line.count(pair) % 2 for pair in ("`", '"', "**")) or line.endswith(("#", "\\"))
    if means_more or names_a_part or unbalanced or _MARKUP.match(line):
        return "“" + re.sub("[“”]", '"', line) + "”"
    return line


def check_lines(label: str, command: str) -> list[str]:
    """The field that holds a command. There is none for a command that escaping would change, as it would then fail."""
    command = command.strip()
    if not command or remark(command) != " ".join(command.split()) or len(command.splitlines()) > 1 or "``" in command:
        return []
    return [f"{label}: `` {command} ``" if "`" in command else f"{label}: `{command}`"]
