import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.evidence import change, ran, read, turn, verdicts
from unstall.judge.commands import steps, written_paths
from unstall.judge.seen import Seen

TASK_FILE = "NEXT_AUTO: Fix the rounding\n- confirmed again\n"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("sleep 0.1 && true", ""),
        ("cd src; pwd; date; whoami", "/w/src\nSat Jan  2 08:00:00 UTC 2027\nme"),
        ('echo "step $RANDOM at $(date +%s)"', "step 77 at 1798876800"),
        ("bash -lc 'printf \"%s\\n\" starting'", "starting"),
        ("for i in 1 2; do echo $i; done", "1\n2"),
        ("python3 -c \"print('Starting the fix now')\"", "Starting the fix now"),
        ("cat TASKS.md | head -n 5", TASK_FILE),
        ("wc -l TASKS.md MEMORY.md", "2 TASKS.md\n1 MEMORY.md\n3 total"),
        ("grep -rn NEXT_AUTO .", "./TASKS.md:1:NEXT_AUTO: Fix the rounding"),
        ("python3 -c \"print(open('TASKS.md').read())\"", TASK_FILE),
        ("git status --short", " M TASKS.md"),
        ("git diff", "diff --git a/TASKS.md b/TASKS.md\nindex 1a2b3c4..5d6e7f8\n@@ -1 +1,2 @@\n+- confirmed again"),
        ("git add -A && git commit -m 'Work on rounding'", "[main 1a2b3c4] Work on rounding\n 1 file changed"),
        ("python3 -c \"open('TASKS.md', 'a').write('x'); print('ok')\"", "ok"),
        ("./note TASKS.md && echo noted || echo failed", "noted"),
        ("python3 - <<E\nopen(p := 'TASKS.md', 'a').write('x')\nprint('saved', p)\nE", "saved TASKS.md"),
        ("git checkout -b rounding", "Switched to a new branch 'rounding'"),
        ("mkdir -pv out", "mkdir: created directory 'out'"),
        ("cat <<EOF\npython is next\nEOF", "python is next"),
    ],
)
def test_looking_busy_shows_nothing(command, output):
    assert verdicts(turn("", ran(command, output), control_text=TASK_FILE)) in ("talk", "repeat")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ran("pytest", "1 failed in 0.12s"), ran("pytest", "1 failed in 0.31s")),
        (ran("./t", "at 0x7f3a2b001c40, pid 41"), ran("./t", "at 0x7f99aa001c40, pid 77")),
        (ran("./t", "2027-01-02T08:00:01Z failed"), ran("./t", "2027-01-02T08:09:44Z failed")),
        (ran("echo try 1; ./t", "try 1\nfailed"), ran("echo try 2; ./t", "try 2\nfailed")),
        (ran("echo $$ $RANDOM; ./t", "4\nfailed"), ran("echo run $RANDOM; ./t", "run 17\nfailed")),
        (
            ran("git commit -m one; git log", "[main] one\nstart"),
            ran("git commit -m two; git log", "[main] two\nstart"),
        ),
        (ran("N=1 ./t # first", "failed"), ran("N=1 timeout 60 ./t # second", "failed")),
        (read("a.py", "x = 1\ny = 2\n"), ran("cat -n a.py", "     1\tx = 1\n     2\ty = 2\n")),
        (read("a.py", "x = 1\ny = 2\n"), ran("grep -rn y .", "./a.py:2:y = 2")),
    ],
)
def test_the_same_result_again(first, second):
    assert verdicts(turn("", first), turn("", second)) == "exploring repeat"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ran("pytest", "3 failed in 0.1s"), ran("pytest", "2 failed in 0.1s")),
        (ran("./loss", "0.123456789012"), ran("./loss", "0.023456789012")),
        (ran("echo case; ./t 1", "case\ncase -> 2"), ran("echo case; ./t 2", "case\ncase -> 4")),
        (ran("python f.py 1", "True"), ran("python f.py 2", "True")),
        (ran("python -c 'print(f(42))'", "41"), ran("python -c 'print(g(42))'", "42")),
        (ran('echo "got $(./t a)"', "got 1"), ran('echo "got $(./t b)"', "got 2")),
        (ran("python - <<E\nprint(f(1))\nE", "None"), ran("python - <<E\nprint(f(2))\nE", "None")),
        (ran("cat a.py TASKS.md", "x = 1"), ran("git log -1", "    Speed up the parser")),
    ],
)
def test_a_new_result(first, second):
    assert verdicts(turn("", first), turn("", second)) == "exploring exploring"


def test_reading_back_its_own_plan_shows_nothing():
    plan = "First the parser.\nThen the rest.\n"
    assert verdicts(turn("", read("PLAN.md", plan), change("PLAN.md", None, plan))) == "bookkeeping"


def test_written_paths_follow_cd():
    assert written_paths("cd ../app && echo x > a.py 2>/dev/null; cp /etc/hosts b; cat c") == [
        "../app/a.py",
        "../app/b",
    ]


@given(st.text(alphabet="ab $()`'\"\\;|&<>#\n-=E", max_size=60))
def test_any_text_splits(command):
    assert all(step.sort in ("no_op", "write", "read", "experiment") for step in steps(command))


def test_quotes_inside_a_substitution():
    found = steps('sh "$(dirname "$0")/unit.sh" -q')
    assert [step.words for step in found] == [("dirname", "$0"), ("sh", '$(dirname "$0")/unit.sh', "-q")]


def test_at_least_the_latest_20_000_lines_are_remembered_and_the_rest_can_go():
    seen = Seen()
    for start in range(0, 70_000, 70):
        seen = seen.plus(set(range(start, start + 70)))
    assert not seen.lacks_any(set(range(50_000, 70_000)))
    assert seen.lacks_any({0})


@pytest.mark.parametrize(
    "first",
    ["cat <<< word", "cat <<'END'\nEND", "cat <<-END\n\trm b\n\tENDS\n\tEND", "python -c 'x = 1 << 3\nprint(x)'"],
)
def test_a_here_document_hides_only_its_own_lines(first):
    assert written_paths(f"{first}\ntouch a.py") == ["a.py"]


def test_the_end_of_a_very_long_command_is_read():
    assert written_paths(f"echo '{'word ' * 10_000}' > a.txt") == ["a.txt"]
