import pytest

from tests.readers.builder.logs import shell, trace_of

COMMITTED = "[main 1a2b3c4] Add the tax\n 1 file changed"
PULL_REQUEST = "https://example.com/acme/shop/pull/7"


def made(*events, **fields):
    return [(made.kind, made.value, made.subject) for made in trace_of(*events, **fields).references]


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m x",
        "cd src && git add . && git commit -m 'cd /tmp'",
        "git -C /work/shop cherry-pick 9f9f9f9",
        "git -C /work/other status; git commit -m x",
        "cd /tmp && make && cd - && git commit -m x",
        "(cd /work/other && make) && git commit -m x",
        'cd "$REPO" && git commit -m x',
        "./release.sh",
    ],
)
def test_a_commit_is_the_line_that_git_printed(command):
    events = shell(command, COMMITTED, cwd="/work/shop", branch="main")
    assert made(*events) == [("commit", "1a2b3c4", "Add the tax")]


@pytest.mark.parametrize(
    "command",
    [
        "cd /work/other && git commit -m x",
        "(cd ../other && git commit -m x)",
        "git -C '/work/other repo' commit -m x",
        'cd "$(mktemp -d)" && git init && git commit -m x',
        "cat build.log",
    ],
)
def test_a_commit_in_another_repo_or_one_that_is_only_read_does_not_count(command):
    assert made(*shell(command, COMMITTED, cwd="/work/shop", branch="main")) == []


def test_a_script_commits_only_on_the_branch_of_the_session():
    assert made(*shell("make test", COMMITTED, branch="tax")) == []


def test_a_windows_folder_may_be_written_as_git_bash_does():
    assert len(made(*shell("cd /c/work/shop && git commit", COMMITTED), cwd=r"C:\work\shop")) == 1
    assert made(*shell("cd /c/work/other && git commit", COMMITTED), cwd=r"C:\work\shop") == []


@pytest.mark.parametrize("branch", ["main (root-commit)", "detached HEAD", "fix/tax"])
def test_a_failed_call_may_have_committed_but_a_rejected_one_has_not(branch):
    output = f"hook passed\r\n[{branch} 1a2b3c4] Add the tax\r\npush refused"
    assert made(*shell("git commit && git push", output, "failed")) == [("commit", "1a2b3c4", "Add the tax")]
    assert made(*shell("git commit && git push", output, "rejected")) == []


def test_a_pull_request_belongs_to_the_call_that_opened_it():
    assert made(*shell("gh pr view 7", PULL_REQUEST)) == []
    trace = trace_of(*shell("gh pr create --fill", PULL_REQUEST), pull_requests=[PULL_REQUEST])
    assert [(made.value, made.step_id) for made in trace.references] == [(PULL_REQUEST, trace.spans[0].id)]
