import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstall.sandbox.denials import file_denial
from unstall.sandbox.policy import Policy


@pytest.fixture
def policy(root, tmp_path):
    (tmp_path / "system").mkdir()
    (tmp_path / "system/file").touch()
    (tmp_path / "closed file").touch()
    return Policy(read=(tmp_path / "system",), write=(root,))


@pytest.mark.parametrize(
    "output",
    [
        "cat: {}: Permission denied",
        "bash: line 1: {}: Permission denied",
        "mv: cannot move 'a' to ‘{}’: Permission denied",
        "E   PermissionError: [Errno 13] Permission denied: '{}'",
        "python: can't open file '{}': [Errno 13] Permission denied",
        "Error: EACCES: permission denied, open '{}'",
        "open {}: permission denied",
        "dial unix {}: connect: permission denied",
        "java.io.FileNotFoundException: {} (Permission denied)",
        "Permission denied @ rb_sysopen - {} (Errno::EACCES)",
        "error: failed to open `{}`\n\nCaused by:\n  Permission denied (os error 13)",
    ],
)
def test_each_languages_wording_is_understood(output, policy, root, tmp_path):
    denial = file_denial("make", output.format(tmp_path / "closed file"), root, policy, "permission denied")
    assert denial.certain and "closed file" in denial.text


@pytest.mark.parametrize(
    "output",
    [
        "git@example.invalid: Permission denied (publickey).",
        "{0}/system/file: line 1: script: Permission denied",
        "{0}/system/file: Permission denied",
        "{0}/workspace/data: Permission denied",
        "warning: unable to access '{0}/closed file': Permission denied",
        "E   assert message == \"Permission denied: '{0}/closed file'\"",
    ],
)
def test_what_may_have_another_cause_is_not_certain(output, policy, root, tmp_path):
    denial = file_denial("make", output.format(tmp_path), root, policy, "permission denied")
    assert not (denial and denial.certain)


def test_no_output_can_break_the_reading(policy, root):
    @given(st.lists(st.sampled_from(["Permission denied", ": ", "'", "/", "..", "\0", " - /", "\n"]) | st.text()))
    def reads(pieces):
        denial = file_denial("make", "".join(pieces), root, policy, "permission denied")
        assert denial is None or denial.text.startswith("The sandbox")

    reads()
