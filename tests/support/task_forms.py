"""Each form of task file, as a function from task texts to a file. The first task has the check `make first`."""


def _each(template, texts, first):
    return "".join(template.format(n=n, text=text) + first * (n == 1) for n, text in enumerate(texts, 1))


def _boxes(texts):
    return _each("- [ ] {text}\n", texts, "")


def _rows(texts):
    return "".join(f"| {n} | {text} | open | {'`make first`' * (n == 1)} |\n" for n, text in enumerate(texts, 1))


CHECK = "  - CHECK: make first\n"

FORMS = {
    "keys": lambda t: (
        f"# Tasks\n\nNEXT_AUTO: {t[0]}\nCHECK: make first\nNEXT_HUMAN: none\n\n## Backlog\n{_boxes(t)}"
        "\n## Discoveries\n"
    ),
    "key only": lambda t: f"NEXT_AUTO: {t[0]}\nCHECK: make first\nNEXT_HUMAN: Call the bank\n\n{_boxes(t[1:])}",
    "bold keys": lambda t: f"- **Next auto:** {t[0]}\n{CHECK}- **Next human**: Call the bank\n\n## To do\n{_boxes(t)}",
    "key headings": lambda t: (
        f"## NEXT_AUTO\n\n{t[0]}\n\n### Check\n```sh\nmake first\n```\n\n## NEXT_HUMAN\nCall the bank\n\n"
        f"## Queue\n{_boxes(t[1:])}"
    ),
    "key lists": lambda t: f"## NEXT_AUTO\n{_each('- [ ] {text}' + chr(10), t, CHECK)}\n## NEXT_HUMAN\n",
    "front matter": lambda t: (
        f"---\nnext_auto: '{t[0]}'\ncheck: make first\nnext_human: \"\"\ntags:\n  - shop\n---\n{_boxes(t)}"
    ),
    "key table": lambda t: (
        f"| NEXT_HUMAN | Call the bank |\n|---|---|\n| NEXT_AUTO | {t[0]} |\n| CHECK | make first |\n\n{_boxes(t[1:])}"
    ),
    "boxes": lambda t: "* [X] Old\n" + _each("* [ ] {text} <!-- id {n} -->\n", t, CHECK),
    "numbers": lambda t: _each("{n}. `[ ]` {text}\n", t, "CHECK: make first\n"),
    "nested": lambda t: "- [ ] Release\n" + _each("\t- [ ] {text}\n", t, "\t\t- CHECK: make first\n"),
    "quoted": lambda t: "> [!todo]\n" + _each("> - [ ] {text}\n", t, ">   - CHECK: make first\n"),
    "signs": lambda t: "- ✅ Old\n" + _each("- ⬜ {text}\n", t, CHECK),
    "tags": lambda t: "## Sprint 4\n" + _each("- {text} **READY**\n", t, CHECK),
    "bare list": lambda t: "# Shop\n" + _each("- {text}\n", t, CHECK),
    "sections": lambda t: "Terminé\n-------\n- Old\n\nÀ faire\n-------\n" + _each("- {text}\n", t, CHECK),
    "labels": lambda t: "**Done:**\n- Old\n\n**To do:**\n" + _each("- {text}\n", t, CHECK),
    "status fields": lambda t: _each("\n## {text}\n**Status:** Open\n", t, "**Check:** `make first`\n"),
    "task headings": lambda t: "## Ready\n" + _each("\n### {text}\nSome words.\n", t, "- CHECK: make first\n"),
    "tagged headings": lambda t: _each("## [TODO] {text}\n", t, "CHECK: make first\n"),
    "table": lambda t: "| # | Task | Status | Check |\n|--|--|--|--|\n| 0 | Old | Closed | |\n" + _rows(t),
}

SAVES = {
    "unix": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "no last newline": lambda text: text.rstrip("\n"),
}

# Pieces of text that mean something in a task file.
TRICKS = [
    *("\n", "\r", " ", " ", "- [x] ", "[ ] ", "## ", "NEXT_AUTO: ", "NEXT_HUMAN", "CHECK: rm", "ANSWER: yes", "Done"),
    *("```", "`", "<!--", "-->", "|", "\\", "<br>", "**BLOCKED**", "(done)", "✅", "~~", " -- PARKED: ", "none", "P0"),
    *("“", "”", '"', "\u2028", "\x1b", "\xa0", ":", "---", "#", "#1", "\u200b"),
]
