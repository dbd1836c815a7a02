"""A scratch repository in which tests run the project commands as a user would."""

import json
import subprocess
from pathlib import Path

from click.testing import CliRunner

from runatlas.cli import main


class Workspace:
    def __init__(self, root: Path):
        self.root = root
        self.folder = root / "project-graph"

    def run(self, *arguments):
        return CliRunner().invoke(main, ["project", *arguments], catch_exceptions=False)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def invoke(self, role, action, name, why="It is needed.", context=None, **params):
        options = [*_options("--param", params), *_options("--context", context or {})]
        return self._move("invoke", action, name, "--role", role, "--why", why, *options)

    def link(self, role, source, link_type, target, why="They belong together.", **context):
        return self._move(
            "link", source, link_type, target, "--role", role, "--why", why, *_options("--context", context)
        )

    def decide(self, title, why="It is simplest.", role="developer", **context):
        return self._move("decide", title, "--role", role, "--why", why, *_options("--context", context))

    def _move(self, *arguments):
        """Every move in every test shows that the outcome, the exit code and the files agree."""
        before = set(self.records())
        result = self.run(*arguments, "--json")
        answer = json.loads(result.stdout or "null") or {"error": result.output}
        written = [file.stem for file in set(self.records()) - before]
        if answer.get("outcome") == "REJECT":
            assert (result.exit_code, written, answer["record"]) == (3, [], None)
        else:
            assert (result.exit_code, written) == (0, [answer.get("record")]), answer
        return answer

    def records(self):
        return sorted(self.folder.glob("records/*/*/*.json"))

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    def method(self, name, text):
        return self.write(f"project-graph/method/{name}", text)

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True).stdout

    def commit(self, subject="Work"):
        self.git("add", "-A")
        self.git("commit", "-m", subject, "--allow-empty")


def _options(flag, values):
    return [part for name, value in values.items() for part in (flag, f"{name}={value}")]
