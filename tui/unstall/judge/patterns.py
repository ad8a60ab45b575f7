"""The judge's data: names of programs and files, and the syntax of comments."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Programs. Any other counts as an experiment.
WRAPPERS = _words(
    "sudo env time timeout nice nohup command builtin exec xargs stdbuf if then else elif do while until ! {"
)
SHELLS = _words("sh bash zsh dash")
NO_OPS = _words(
    "echo printf true false : sleep wait exit return cd pushd popd pwd date cal uptime whoami id hostname uname tty "
    "clear export set unset uuidgen seq yes mktemp for done fi esac } read sync"
)
# What these print only acknowledges what they did. The scan of the files says whether that was work.
WRITERS = _words("touch mkdir cp mv rm rmdir ln chmod chown tee truncate")
GIT_WRITERS = _words("add commit stash tag restore reset checkout switch mv rm init")
READERS = _words(
    "cat bat head tail less more nl tac sed awk grep egrep fgrep rg ag ls tree find fd wc stat file du df sort uniq "
    "cut tr diff cmp jq yq xxd od hexdump strings md5sum sha1sum sha256sum shasum cksum realpath readlink which type "
    "test [ [[ printenv ps pgrep top free"
)
GIT_READERS = _words("status log diff show blame branch grep ls-files rev-parse reflog remote describe shortlog")

# Plans, status reports and logs, by the words of a file's name.
PAPERWORK_SUFFIXES = _words(".md .markdown .txt .rst .org .adoc")
PAPERWORK_DATA_SUFFIXES = _words(".json .jsonl .yaml .yml")
LOG_SUFFIXES = _words(".log .out")
PAPERWORK_FIRST_WORDS = _words("plan plans handoff handover todo notes worklog standup")
PAPERWORK_LAST_WORDS = PAPERWORK_FIRST_WORDS | _words(
    "planning roadmap status progress summary report update updates checkpoint checklist steps next note log logs "
    "journal scratch scratchpad thoughts recap tracker tasks backlog heartbeat checkin session analysis approach "
    "strategy findings statut avancement rapport bilan 计划 进度 状态 总结 报告 笔记"
)
PAPERWORK_DATA_NAMES = _words("plan progress status handoff heartbeat todo")
PAPERWORK_FOLDERS = _words("plans planning .plans .planning handoffs checkpoints scratch logs")
PAPERWORK_TOP_FIRST_WORDS = _words("status progress summary checkpoint")  # only at the top of the tree
PRODUCT_FOLDERS = _words("test tests __tests__ testdata fixtures golden examples samples")
PRODUCT_WORDS = _words("release changelog template example sample")  # as in "release notes"
BACKUP = re.compile(r"\.(bak|backup|orig|old|md(?=\.\d))[-._\d]*$|([-._](bak|backup)|\.old)[-._\d]*\.(md|txt)$", re.I)
# A task may ask for such a file in other words, or in its own language.
_TRANSLATIONS = {
    "plan plans planning roadmap strategy": "roadmap propos 计划 計画 方案 план planific feuille",
    "report summary analysis findings": "report summar analy findings investigat research mortem write-up "
    "rapport bilan résum 报告 总结 分析 報告 bericht informe отчёт отчет",
    "status progress update": "statut avancement 状态 进度 estado статус",
    "note notes": "research 笔记 记录 メモ notiz notas заметк",
    "log backup": "journa sauvegard 日志 备份 ログ",
}
TRANSLATIONS = {word: _words(stems) for words, stems in _TRANSLATIONS.items() for word in words.split()}
NAME_FILLERS = _words("v final new latest draft current")

REPORT_WORDS = _words("report summary analysis findings")

# A task that plainly asks for comments, for layout or for a paper. Only then can one of them finish it.
ASKS_FOR_COMMENTS = re.compile(
    r"^\W*(document|comment|annotate)\b|\b(doc ?strings?|doc comments?|[jt]sdoc|javadoc|typos?|spelling|commented.out"
    r"|(licen[cs]e|copyright) (header|notice|line|year)s?"
    r"|(with an?|the|all|stale|old) (?-i:TODO|FIXME)s?(?! (list|item|app)))\b"
    r"|\b(comments?|kommentare?|commentaires?|comentarios?)\b.*\w(\.\w+\b|\(\))|注释|コメント",
    re.I,
)
ASKS_FOR_LAYOUT = re.compile(
    r"\b(reformat|pep ?8|prettier|gofmt|rustfmt|(ruff|clang|cargo).(format|fmt)|black --|trailing whitespace)"
    r"|\bblank lines|^\W*format (\S+\.\w+|the code|all)\b",
    re.I,
)
ASKS_FOR_A_PAPER = re.compile(
    r"^\W*(write|draft|create|produce|prepare|document|describe|plan|propose|report|summari[sz]e|investigate|research"
    r"|analy[sz]e|review|rédig|écri|schreib|erstell|escrib|redact|напиш|写|撰写)",
    re.I,
)
# Stems by which a task may be asking for prose or for layout. They excuse a stall, and never finish a task.
PROSE_STEMS = re.compile(
    r"\b(doc(?!k)|comment|readme|guide|manual|typo|spell|licen[cs]e|copyright|header|annot|descri|explain|expli|todo"
    r"|kommentar|dokument|comentar)|注释|文档|コメント|коммент|документ",
    re.I,
)
LAYOUT_STEMS = re.compile(
    r"\b(re)?format(t|age|ier|\b(?! *\())|\b(whitespace|blank|newline|spacing|trailing|lint|style|pep ?8|prettier)"
    r"|格式|空行",
    re.I,
)

# No scan sees an edit in these.
DEPENDENCY_FOLDER = re.compile(r"(^|/)(site-packages|dist-packages|node_modules|\.?venv|\.git)/")
MARKER_FILES = _words("__init__.py py.typed .gitkeep .keep .nojekyll")  # These mean something when empty.
PLACEHOLDER = re.compile(r"\b(TODO|FIXME|XXX|TBD|WIP|NEXT(?=:| up| step))\b", re.I)
# A comment that a tool reads.
DIRECTIVE = re.compile(
    r"^#!|^///? *<reference|\b(noqa|pragma|nolint|eslint|shellcheck|pylint|rubocop|SPDX)\b"
    r"|\b(type|go|coding|fmt|mypy|ruff|pyright|frozen_string_literal): ?\w|@ts-|\+build|\bsyntax="
)
_COMMENTS = {
    "#": ".py .pyi .sh .bash .zsh .rb .pl .r .yaml .yml .toml .ini .cfg .conf .tf .ex .exs .jl .nix .mk .cmake .ps1 "
    "makefile dockerfile",
    "//": ".js .jsx .mjs .cjs .ts .tsx .c .h .cc .cpp .hpp .java .kt .scala .go .rs .swift .cs .php .dart .zig .css "
    ".scss .proto .jsonc",
    "--": ".sql .lua .hs .elm",
    ";": ".clj .el .lisp .scm",
    "%": ".tex .erl",
    "<!--": ".html .htm .md .vue .svelte .svg",
}
COMMENT_MARKS = {suffix: mark for mark, suffixes in _COMMENTS.items() for suffix in suffixes.split()}

# What a check runs through.
INTERPRETERS = SHELLS | _words("source . node deno bun tsx ts-node ruby perl php lua Rscript")
LAUNCHERS = {f"{tool} run" for tool in _words("uv poetry pipenv pdm hatch coverage")} | {"bundle exec", "pnpm exec"}
PACKAGE_MANAGERS = _words("npm pnpm yarn")
MAKE_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile")}
TEST_RUNNERS = _words("pytest unittest doctest tox nox jest vitest mocha rspec phpunit ctest prove bats")
TEST_FILE = re.compile(
    r"""(^|/) ([Tt]ests?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|test_data|goldens?|e2e) /
    | ^(\.\./[^/]+/)? (fixtures|snapshots) /
    | (^|/) specs?/ .* \.(rb|[cm]?[jt]sx?|lua)$
    | (^|/) (test[_-][^/]*|tests?\.\w+|conftest\.py)$
    | [_.-](test|spec)s?\.(?!md$|txt$|ya?ml$|json$)[^/]+$ | [a-z]Tests?\.(java|kt|cs|php|swift|scala)$
    | \.(snap|ambr|golden|bats|t)$""",
    re.X,
)
# Such a name marks a check only if a check runs the file: `verify_email.py` may well be a part of the product.
CHECK_SCRIPT = re.compile(
    r"(^|[/_:-])(ci|checks?|tests?|runtests|verify|validate|lint|smoke|accept\w*)([/_.:-]|$)", re.I
)
TOP_CHECK_SCRIPT = re.compile(r"^(\.\./[^/]+/)?(scripts/)?(check|verify)([_-][^/]*)?\.(py|sh|[cm]?js)$")
RUNNER_SHADOW = re.compile(r"^(\.\./[^/]+/)?(src/)?(_?pytest|unittest|doctest|pluggy|coverage)(\.py$|/)|\.pth$")
# A tool's own settings files, and its sections of the files that tools share.
TEST_SETTINGS = (
    "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py .coveragerc sitecustomize.py "
    "usercustomize.py jest.config.* jest.setup.* setupTests.* vitest.config.* vitest.workspace.* vitest.setup.* "
    ".mocharc* ava.config.* karma.conf.* playwright.config.* cypress.config.* .rspec phpunit.xml* nextest.toml",
    "tool.pytest tool:pytest tool.coverage coverage: tool.tox jest mocha ava vitest "
    "test lib.test lib.doctest lib.harness package.autotests",
)
LINTERS = {
    "ruff": ("ruff.toml .ruff.toml", "tool.ruff"),
    "flake8": (".flake8", "flake8"),
    "pylint": ("pylintrc .pylintrc", "tool.pylint pylint"),
    "black": ("", "tool.black"),
    "mypy": ("mypy.ini .mypy.ini", "tool.mypy mypy"),
    "pyright": ("pyrightconfig.json", "tool.pyright"),
    "eslint": (".eslintrc* .eslintignore eslint.config.*", "eslintConfig eslintIgnore"),
    "prettier": (".prettierrc* .prettierignore prettier.config.*", "prettier"),
    "tsc": ("tsconfig*.json", ""),
    "shellcheck": (".shellcheckrc", ""),
    "golangci-lint": (".golangci.*", ""),
}

# Times and ids: what differs between two runs that had the same result.
# Each begins with a test that fails fast, since all output passes through them.
TIMESTAMP = re.compile(
    r"""(?=[A-Z0-9]) (?:
        (?:\b[A-Z][a-z]{2},?\ +){0,2} (?:\d{1,2}\ )? (?:\d{4}-\d\d-\d\d[T\ ])?
            (?<!\d)\d\d?:\d\d:\d\d (?:[.,]\d+)? (?:Z|[+-]\d\d:?\d\d)?
        | \b\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d
        | \b1\d{9} (?:\d{3}){0,3} (?:\.\d+)?\b  # since the epoch
    )""",
    re.X | re.A,
)
VOLATILE = re.compile(
    r"""\b(?=\d|[a-fA-F][0-9a-fA-F]{6}|[pP][iIoy]|[iI][dD]|see|dur|tmp) (?:
        \d+(?:\.\d+)?\ ?(?:[nµum]?s|secs?|seconds?|minutes?)\b | \d+m[\d.]+s\b | \d\d:\d\d\b  # durations
        | 0x[0-9a-fA-F]{6,}\b | [0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b  # addresses and UUIDs
        | (?=[0-9a-f]{7})(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]+\b | (?<!\.)\d{9,}\b  # hashes and serial numbers
        | (?:pid|PID|id|ID|seed|port|duration_ms)\W{1,3}[\d.]+
        | (?<=/)tmp(?:\.|/tmp\.?)\w+ | pytest-\d+\b | (?<=localhost:)\d+ | (?<=127\.0\.0\.1:)\d+
    )""",
    re.X | re.A,
)
