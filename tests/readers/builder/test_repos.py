"""One repo has one name, and one branch one spelling, wherever a session ran."""

import json
import shutil
import subprocess

import pytest

import runatlas
from runatlas.model.branches import BranchSwitch, branch_key, switches_from
from runatlas.privacy.gate import gate
from runatlas.readers.builder.paths import SessionRepo
from runatlas.readers.builder.worktrees import repos_beside, shares_a_branch
from tests.readers.builder.logs import T0, trace_of
from tests.running import run


def git(folder, *words):
    identity = ("-c", "user.name=Dev", "-c", "user.email=dev@example.com")
    subprocess.run(["git", "-C", folder, *identity, *words], check=True, capture_output=True)


@pytest.fixture
def shop(tmp_path):
    git(tmp_path, "init", "-b", "main", "shop")
    git(tmp_path / "shop", "commit", "--allow-empty", "-m", "Start")
    return tmp_path / "shop"


def write_session(folder, number, cwd, branch):
    id_ = f"{number:08}-1111-4111-8111-111111111111"
    line = {"type": "user", "uuid": f"u{number}", "sessionId": id_, "cwd": str(cwd), "gitBranch": branch}
    line |= {"parentUuid": None, "timestamp": "2026-01-01T00:00:00Z", "message": {"role": "user", "content": "Go"}}
    reply = {"role": "assistant", "id": f"m{number}", "model": "m", "content": [{"type": "text", "text": "Done"}]}
    answer = line | {"type": "assistant", "uuid": f"a{number}", "parentUuid": f"u{number}", "message": reply}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{id_}.jsonl").write_text(f"{json.dumps(line)}\n{json.dumps(answer)}\n")


def listed(field, *options):
    return [session[field] for session in json.loads(run("list", "--json", *options).stdout)]


@pytest.mark.parametrize(
    ("root", "branch", "name"),
    [
        ("/gone/shop/.worktrees/1", "main", "shop"),
        ("/gone/shop/.worktrees/jo/tax", "jo/tax", "shop"),
        ("/gone/shop/.worktrees/jo/tax", "jo/other", "shop"),
        ("/gone/shop/.tool/worktrees/tax", "tax", "shop"),
        ("/gone/shop/worktrees/tax", "tax", "shop"),
        ("/gone/shop.worktrees/issue-77", "issue-77", "shop"),
        ("/gone/shop-worktrees/tax", "tax", "shop"),
        ("/gone/shop-issue-77", "issue-77", "shop"),
        ("/gone/src/worktrees/shop/tax", "tax", "shop"),
        ("/home/jo/.tool/worktrees/shop/abc", "tax", "shop"),
        ("/home/jo/.tool/worktrees/4f2a/shop", "HEAD", "shop"),
        ("C:/code/shop/.worktrees/2", "tax", "shop"),
        ("/gone/jo/fix-tax", "jo/fix-tax", None),
        ("/gone/fix-tax", "fix-tax", None),
        ("/gone/jo/fix-the-tax", "jo/next", None),
        ("/gone/20260205-tax", "20260205-next", None),
        ("/gone/jo/shop", "jo/next", "shop"),
        ("/home/jo/my-big-shop", "jo/next", "my-big-shop"),
        ("/gone/my-docs", "docs", "my-docs"),
    ],
)
def test_a_layout_names_the_repo_and_its_root(root, branch, name):
    repo = SessionRepo(root, [branch])
    assert (repo.name, repo.relative(f"{root}/api/cart.py")) == (name, "api/cart.py")


@pytest.mark.parametrize(("cwd", "path"), [("/gone/fix-tax", "a.py"), ("/gone/shop/api", "api/a.py")])
def test_a_pull_request_names_the_repo(cwd, path):
    repo = SessionRepo(cwd, ["fix-tax"], ["https://example.com/acme/shop/pull/7"])
    assert (repo.name, repo.relative("a.py")) == ("shop", path)


def test_git_names_a_subfolder_a_worktree_and_a_second_clone(shop):
    (shop / "api").mkdir()
    git(shop, "worktree", "add", "../elsewhere")
    git(shop.parent, "clone", "shop", "again")
    repos = [SessionRepo(str(shop / folder)) for folder in ("api", "../elsewhere", "../again")]
    assert [repo.name for repo in repos] == ["shop"] * 3
    assert [repo.default_branch for repo in repos] == [None, None, "main"]


def test_a_packed_branch_still_tells_of_a_removed_worktree(shop):
    git(shop, "branch", "tax")
    git(shop, "pack-refs", "--all")
    (beside,) = repos_beside(f"{shop}-old/api")
    assert shares_a_branch(beside, ["tax"])
    assert SessionRepo(f"{shop}-old", ["tax"]).name == "shop"


def test_a_removed_worktree_is_in_scope_and_a_like_named_folder_is_not(shop, tmp_path, monkeypatch):
    git(shop, "branch", "issue-77")
    projects = tmp_path / "config/projects/p"
    write_session(projects, 1, f"{shop}.worktrees/issue-77", "issue-77")
    write_session(projects, 2, f"{shop}.worktrees/issue-78", "issue-78")
    write_session(projects, 3, f"{shop}-api", "main")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.chdir(shop)
    assert listed("id") == ["00000001-1111-4111-8111-111111111111"]
    assert listed("repo") == ["shop"]


def test_a_trace_tells_from_when_it_was_on_each_branch():
    trace = trace_of(branches=[("main", T0 + 5), ("jodoe/tax", T0 + 60), ("main", T0 + 90)], cwd="/home/jodoe/shop")
    switches = gate(trace, "labels").branch_switches
    assert [(s.name, s.t_ms) for s in switches] == [("main", 0), ("[redacted:user]/tax", 60), ("main", 90)]
    assert switches[1].key == branch_key("jodoe/tax")
    assert gate(trace, "structure").branch_switches == ()


def test_a_fork_starts_on_the_branch_that_its_origin_had_reached():
    switches = [BranchSwitch(name, name, t_ms) for name, t_ms in (("a", 0), ("b", 10), ("c", 30))]
    assert [(switch.name, switch.t_ms) for switch in switches_from(switches, 20)] == [("b", 20), ("c", 30)]


def test_a_branch_has_one_spelling_from_transcripts_and_from_trace_files(tmp_path):
    logs = tmp_path / "logs"
    write_session(logs, 1, "/home/jodoe/shop", "jodoe/tax")
    write_session(logs, 2, "/home/samroe/shop", "jodoe/tax")
    options = ("--source", str(logs), "--store", str(tmp_path / "a.db"))
    assert listed("branch", *options) == ["…/tax"] * 2
    run("export", "--all", "-o", str(tmp_path / "out"), *options)
    shutil.rmtree(logs)
    assert listed("branch", "--source", str(tmp_path / "out"), "--store", str(tmp_path / "b.db")) == ["…/tax"] * 2


def test_a_transcript_tells_when_the_branch_changed(tmp_path):
    write_session(tmp_path / "logs", 1, "/gone/shop", "main")
    (file,) = (tmp_path / "logs").iterdir()
    first, answer = map(json.loads, file.read_text().splitlines())
    answer |= {"gitBranch": "tax", "timestamp": "2026-01-01T00:00:07Z"}
    file.write_text(f"{json.dumps(first)}\n{json.dumps(answer)}\n")
    (trace,) = runatlas.read(file)
    assert [(switch.name, switch.t_ms) for switch in trace.branch_switches] == [("main", 0), ("tax", 7000)]


def test_the_team_has_one_repo_and_one_spelling_of_each_branch(team):
    assert set(listed("repo", *team.options)) == {"cli", None}
    branches = set(listed("branch", *team.options))
    hidden = {branch.removeprefix("…/") for branch in branches if branch.startswith("…/")}
    assert "restructure-entire-session-files" in hidden
    assert [name for name in branches if name[0] != "…" and name.partition("/")[2] in hidden] == []
    assert "redacted" not in "".join(branches)
