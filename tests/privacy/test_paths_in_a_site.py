"""What a whole site and its trace files say of paths, branches and subjects."""

import pytest

from runatlas.privacy.gate import gate
from tests.editing import editing
from tests.running import contents, git, run, trace_of
from tests.transcripts import FIRST, SECOND, Session

# Each is a session's folder, and a path outside its repo.
OUTSIDE = [
    ("/work/shop", "../other/hush.py"),
    ("/work/shop", "/work/shop/src/../../other/hush.py"),
    ("/work/shop", r"src\..\..\other\hush.py"),
    ("/work/shop", "/work/other/.claude/worktrees/fix/hush.py"),
    ("/work/shop", "/work/shop/.worktrees/fix/../../../other/hush.py"),
    ("/work/shop/.claude/worktrees/fix", "/work/other/.claude/worktrees/fix/hush.py"),
    ("/home/jo/.tool/worktrees/shop/abc", "/home/jo/.tool/worktrees/other/abc/hush.py"),
    ("/gone/acme/worktrees/fix", "/gone/acme/worktrees/other/hush.py"),
    ("/gone/acme/worktrees/fix", "/gone/acme/other/hush.py"),
    ("/gone/projects/.worktrees/fix", "/gone/projects/other/hush.py"),
    ("/work/shop", r"C:\Users\jo\hush.py"),
    ("/work/shop", "C:hush.py"),
    ("/work/shop", r"\\server\share\hush.py"),
    (r"C:\work\shop", r"..\other\hush.py"),
    (r"C:\work\shop", r"D:\work\shop\hush.py"),
    (r"C:\work\shop", r"\other\hush.py"),
    (r"C:\work\shop", r"\\?\C:\other\hush.py"),
    (r"C:\work\shop", r"%USERPROFILE%\hush.py"),
    (r"C:\work\shop", r"$env:USERPROFILE\hush.py"),
    ("/work/shop", "~/hush.py"),
    ("/work/shop", "~jo/hush.py"),
    ("/work/shop", "${HOME}/hush.py"),
    ("/work/shop", "/work/shop/~/hush.py"),
    ("/work/shop", "file:///home/jo/hush.py"),
    ("/work/shop", "file:/home/jo/hush.py"),
    ("/home/jo", "hush.py"),
    (r"C:\Users\jo", "hush.py"),
    ("/var/root", "hush.py"),
    ("~", "hush.py"),
    ("/", "/home/jo/hush.py"),
    ("/home", "jo/hush.py"),
    (r"C:\Users", r"jo\hush.py"),
    ("/mnt/c", "Users/jo/hush.py"),
]


def changing(cwd, *paths, id=FIRST):
    session = Session(id, cwd=cwd)
    session.main.prompt(0)
    for number, path in enumerate(paths, 1):
        session.main.call(number, "Write", f"call_{number}", file_path=str(path), content="x")
        session.main.result(number, f"call_{number}")
    session.main.reply(99)
    return session


def published(session, tmp_path, level="labels"):
    return [change.path for span in gate(trace_of(session, tmp_path), level).spans for change in span.changes]


def files_with(word, folder):
    return [name for name, data in contents(folder).items() if word.encode() in name.encode() + data]


@pytest.mark.parametrize(("cwd", "path"), OUTSIDE)
def test_a_path_outside_the_repo_is_published_only_from_full(cwd, path, tmp_path):
    assert published(changing(cwd, path), tmp_path) == [None]
    assert "hush.py" in published(changing(cwd, path), tmp_path, "full")[0]


@pytest.mark.parametrize("cwd", ["/home/jo/shop", "/work/home", "/app", r"C:\shop"])
def test_a_repo_may_have_folders_that_are_named_like_homes(cwd, tmp_path):
    assert published(changing(cwd, "users/jo/page.tsx"), tmp_path) == ["users/jo/page.tsx"]


def test_the_home_folder_is_no_repo_wherever_it_lies(home, tmp_path):
    assert published(changing(home, "hush.py"), tmp_path) == [None]
    assert published(changing(home.parent, home / "hush.py"), tmp_path) == [None]


def test_another_repository_inside_the_checkout_is_outside_the_repo(tmp_path):
    shop, other = tmp_path / "shop", tmp_path / "other"
    for repo in (shop, other):
        git(tmp_path, "init", "-q", repo)
        git(repo, "commit", "--allow-empty", "-m", "Begin")
    git(shop, "worktree", "add", shop / ".worktrees/ours")
    git(other, "worktree", "add", shop / ".worktrees/theirs")
    git(shop, "clone", other, "vendor/other")
    (shop / "link").symlink_to(other)
    theirs = (".worktrees/theirs/hush.py", "vendor/other/new/hush.py", "link/hush.py")
    session = changing(shop, ".worktrees/ours/cart.py", "gone/tax.py", *theirs)
    assert published(session, tmp_path) == ["cart.py", "gone/tax.py", None, None, None]


def test_no_file_of_a_site_at_labels_names_a_path_outside_the_repo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, (cwd, path) in enumerate(OUTSIDE):
        changing(cwd, path, id=f"{number:08x}{FIRST[8:]}").write("projects")
    changing("/work/shop", "src/cart.py", id=SECOND).write("projects")
    run("build", "--source", "projects", "--store", "s.db")
    assert "atlas/files/index.html" in files_with("src/cart.py", "site")
    assert files_with("hush.py", "site") == []


def test_no_file_of_a_site_at_structure_has_a_path_a_branch_or_a_subject(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for id in (FIRST, SECOND):
        session = editing(id, title="Tidy", cwd="/work/quincerepo", branch="quincebranch")
        session.main.call(11, "Write", f"call_{id}", file_path="quincefolder/quincefile.py", content="x")
        session.main.result(12, f"call_{id}").reply(13)
        session.write("projects")
    words = ("quincerepo", "quincebranch", "quincefolder", "quincefile", "ledger.py", "Round refunds up", "1a2b3c4")
    options = ("--source", "projects", "--store", "s.db")
    # The same folder and caches, so that what the higher level left behind would show.
    run("build", *options, "--privacy", "labels")
    assert [word for word in words if not files_with(word, "site")] == []
    run("build", *options, "--privacy", "structure")
    assert {word: files_with(word, "site") for word in words} == {word: [] for word in words}
    assert list(contents("site/atlas/files")) == ["index.html"]
