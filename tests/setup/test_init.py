import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from runatlas.cli import main
from runatlas.setup.requirement import requirement

WORKFLOW = ".github/workflows/pages.yml"
HOOK = {"hooks": [{"type": "command", "command": "runatlas hook || true"}]}
FROM_GIT = {"url": "https://git.example.org/a/b.git", "vcs_info": {"vcs": "git", "commit_id": "abc123"}}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    subprocess.run(["git", "-C", tmp_path, "remote", "add", "origin", "git@github.com:Team/shop.git"], check=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("runatlas.setup.init.installed_from", lambda: json.dumps(FROM_GIT))
    return tmp_path


def init(*options):
    return CliRunner().invoke(main, ["init", *options], catch_exceptions=False)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def contents(repo):
    paths = (path for path in repo.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(repo).as_posix(): path.read_bytes().decode() for path in paths}


def test_a_bare_repository_gets_a_site_and_a_workflow_once(repo):
    assert init().stdout.splitlines()[:4] == [
        "created mkdocs.yml",
        "created docs/index.md",
        f"created {WORKFLOW}",
        "created requirements-docs.txt",
    ]
    first = contents(repo)
    config = yaml.safe_load(first["mkdocs.yml"])
    assert (config["site_name"], config["site_url"]) == ("shop", "https://team.github.io/shop/")
    assert config["plugins"] == ["search", {"runatlas": {"privacy_on_serve": "transcript"}}]
    assert config["theme"]["font"] is False
    assert first["requirements-docs.txt"].endswith("\nmkdocs-runatlas @ git+https://git.example.org/a/b.git@abc123\n")
    assert (
        init().stdout == f"kept    mkdocs.yml\nkept    {WORKFLOW}\nkept    requirements-docs.txt\nkept    .gitignore\n"
    )
    assert contents(repo) == first


def test_nothing_of_the_users_is_overwritten(repo):
    own = {
        ".gitignore": "site\n",
        WORKFLOW: "name: Mine\n",
        "docs/README.md": "# Mine\n",
        "requirements-docs.txt": "mkdocs\n",
    }
    for name, text in own.items():
        write(repo / name, text)
    output = init().stdout
    assert contents(repo).items() - own.items() == {("mkdocs.yml", (repo / "mkdocs.yml").read_text())}
    assert "have it run `runatlas audit SITE_DIR`" in output
    assert "Add this line to requirements-docs.txt" in output


def test_a_site_in_a_subfolder_is_edited_there_and_built_from_the_root(repo, monkeypatch):
    write(repo / "web/mkdocs.yaml", "plugins: [tags] # few\r\n")
    (repo / "web/mkdocs.yaml").chmod(0o640)
    monkeypatch.chdir(repo / "web")
    init()
    assert contents(repo)["web/mkdocs.yaml"] == "plugins: [tags, runatlas] # few\r\n"
    assert (repo / "web/mkdocs.yaml").stat().st_mode & 0o777 == 0o640
    assert yaml.safe_load((repo / WORKFLOW).read_text())["env"] == {"CONFIG": "web/mkdocs.yaml"}


def test_the_workflow_audits_before_it_uploads_and_only_the_deploy_may_write(repo):
    init()
    workflow = yaml.safe_load((repo / WORKFLOW).read_text())
    build, deploy = workflow["jobs"]["build"], workflow["jobs"]["deploy"]
    steps = [step.get("run", step.get("uses")).split("@")[0].split()[:2] for step in build["steps"]]
    assert steps[-3:] == [["mkdocs", "build"], ["runatlas", "audit"], ["actions/upload-pages-artifact"]]
    assert (workflow["permissions"], build["permissions"]) == ({}, {"contents": "read"})
    assert (deploy["needs"], deploy["permissions"]) == ("build", {"pages": "write", "id-token": "write"})


def test_the_workflow_passes_actionlint(repo):
    if not shutil.which("actionlint"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("actionlint is not on the PATH")
    init()
    result = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


def test_this_project_deploys_with_the_same_workflow(repo):
    init()
    assert (repo / WORKFLOW).read_text() == (Path(__file__).parents[2] / WORKFLOW).read_text()


def test_the_hook_joins_the_settings_that_are_there(repo):
    other = {"hooks": [{"type": "command", "command": "say fertig ✓"}]}
    settings = {"model": "opus", "hooks": {"Stop": [other], "SessionEnd": [other]}}
    write(repo / ".claude/settings.json", json.dumps(settings, indent=4, ensure_ascii=False))
    init("--hook")
    init("--hook")
    settings["hooks"]["SessionEnd"].append(HOOK)
    assert contents(repo)[".claude/settings.json"] == json.dumps(settings, indent=4, ensure_ascii=False) + "\n"


def test_the_hook_is_added_only_when_asked_for(repo):
    init()
    assert not (repo / ".claude").exists()
    init("--hook")
    assert json.loads(contents(repo)[".claude/settings.json"]) == {"hooks": {"SessionEnd": [HOOK]}}


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": {"SessionEnd": {}}}'])
def test_damaged_settings_stop_init_before_it_writes_anything(repo, text):
    write(repo / ".claude/settings.json", text)
    result = init("--hook")
    assert result.exit_code == 1
    assert "settings.json: " in result.stderr and result.stderr.count("\n") == 1
    assert contents(repo) == {".claude/settings.json": text}


@pytest.mark.parametrize(
    ("origin", "line"),
    [
        (FROM_GIT | {"url": "https://me:pw@example.org/b"}, "mkdocs-runatlas @ git+https://example.org/b@abc123"),
        (FROM_GIT | {"url": "ssh://git@example.org/b"}, "mkdocs-runatlas @ git+ssh://git@example.org/b@abc123"),
        ({"url": "https://example.org/a.whl?sig=1"}, "mkdocs-runatlas @ https://example.org/a.whl"),
        ({"url": "file:///srv/shop"}, "."),
        ({"url": "file:///srv/shop/vendor/a.whl"}, "./vendor/a.whl"),
        ({"url": "file:///srv/elsewhere"}, None),
        (FROM_GIT | {"url": "file:///srv/elsewhere"}, None),
        (None, None),
    ],
)
def test_the_requirement_holds_no_credentials_and_no_local_path(origin, line):
    assert requirement(origin and json.dumps(origin), Path("/srv/shop")) == line


def test_an_unknown_origin_is_said_and_never_guessed(repo, monkeypatch):
    monkeypatch.setattr("runatlas.setup.init.installed_from", lambda: None)
    assert "The workflow cannot install runatlas yet" in init().stdout
    assert all(line.startswith("#") for line in contents(repo)["requirements-docs.txt"].splitlines())


def test_the_new_site_builds_strictly_and_passes_the_audit(repo):
    init()
    built = subprocess.run([sys.executable, "-m", "mkdocs", "build", "--strict"], capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    assert (repo / "site/atlas/index.html").is_file()
    assert CliRunner().invoke(main, ["audit", "site"]).exit_code == 0


def test_the_built_site_is_kept_out_of_git(repo):
    write(repo / "web/mkdocs.yml", "site_name: Shop\nsite_dir: public\n")
    write(repo / ".gitignore", "*.pyc")
    os.chdir(repo / "web")
    init()
    assert (repo / ".gitignore").read_text() == "*.pyc\n/web/public/\n"


def test_the_sites_own_theme_and_plugins_join_the_requirements(repo, monkeypatch):
    write(repo / "lib/tidy-1.2.dist-info/METADATA", "Name: mkdocs-tidy\nVersion: 1.2\n")
    write(repo / "lib/tidy-1.2.dist-info/entry_points.txt", "[mkdocs.plugins]\ntidy = tidy:Plugin\n")
    monkeypatch.syspath_prepend(repo / "lib")
    write(repo / "mkdocs.yml", "site_name: Shop\ntheme: material\nplugins:\n  - search\n  - tidy: {level: 2}\n")
    init()
    assert (repo / "requirements-docs.txt").read_text().splitlines()[2:] == ["mkdocs-tidy==1.2"]
