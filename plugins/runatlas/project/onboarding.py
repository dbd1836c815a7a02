"""`project init`: writes a preset's method, tailored to a team's answers. It overwrites nothing."""

import re
import shlex
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from runatlas.errors import RunatlasError
from runatlas.model import Record
from runatlas.project.method.load import PRESETS, is_method_file, load_method, parse_method
from runatlas.project.project import Project
from runatlas.project.record import LINK, Move

Strictness = Literal["advisory", "standard", "strict"]
ROLE_NAME = re.compile(r"[a-z][a-z0-9_-]*")
# Facts about the team preset: who has every right, whom a new role is modelled on, and how ownership is said.
_LEADER, _MODEL_ROLE, _OWNS = "manager", "developer", "owns"


class Answers(Record, frozen=True):
    """What a team chose when it set the graph up."""

    roles: tuple[str, ...] = ()
    """Empty keeps the preset's."""
    owners: dict[str, str] = field(default_factory=dict)
    """Module to role."""
    strictness: Strictness = "standard"


class SetUp(Struct, frozen=True):
    """The files that setting up wrote and kept, and the owners that it recorded."""

    written: list[str]
    kept: list[str]
    receipts: list[str]
    mcp: dict[str, str]
    """The command that registers each role's server with Claude Code."""


def preset_roles(preset: str) -> list[str]:
    """The roles that a preset names."""
    return parse_method({name: text.encode() for name, text in _preset_files(preset).items()}).roles


def set_up(project: Project, preset: str, answers: Answers) -> SetUp:
    """Writes a preset's method files, tailored to the answers."""
    folder = project.folder / "method"
    present = {file.name.lower().replace(".yaml", ".yml"): file for file in folder.glob("*") if file.is_file()}
    files = _preset_files(preset)
    if preset == "team":
        files = _tailored(files, answers)
    new = {name: text.encode() for name, text in files.items() if name.lower() not in present}
    kept = {present[name].name: present[name].read_bytes() for name in _preset_files("team") if name in present}
    try:
        parse_method({name: data for name, data in (kept | new).items() if is_method_file(name)}, f"{folder}/")
    except RunatlasError as error:
        raise RunatlasError(f"Nothing was written: the {preset} preset does not fit what is there. {error}") from error
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in new.items():
        with (folder / name).open("xb") as stream:
            stream.write(data)
    method = load_method(project.folder)
    why = {"decision_trace": "Named as the owner when the project graph was set up."}
    moves = [
        Move(LINK, f"{method.names.role}:{role}", _LEADER, {"type": _OWNS, "to": f"{method.names.module}:{name}"}, why)
        for name, role in answers.owners.items()
    ]
    verdicts = project.submit_all(lambda graph: moves, None) if moves else []
    for verdict in verdicts:
        if not verdict.record:
            project.warn(f"An owner was not recorded: {' '.join(verdict.reasons)}")
    return SetUp(
        written=[str(folder / name) for name in new],
        kept=[str(folder / name) for name in kept],
        receipts=[f"recorded {verdict.record.id}" for verdict in verdicts if verdict.record],
        mcp={role or "any": _registration(role, project.folder) for role in method.roles or [""]},
    )


def _preset_files(preset: str) -> dict[str, str]:
    return {file.name: file.read_text("utf-8") for file in sorted((PRESETS / preset).iterdir())}


def _tailored(files: dict[str, str], answers: Answers) -> dict[str, str]:
    """Works on the text, so that the presets' comments survive."""
    if answers.roles:
        roles = dict.fromkeys([_LEADER, *answers.roles])
        head, *blocks = files["access.yml"].strip().split("\n\n")
        grants = {block.partition(":")[0]: block.partition(":")[2] for block in blocks}
        chosen = (f"{role}:{grants.get(role, grants[_MODEL_ROLE])}" for role in roles)
        files["access.yml"] = "\n\n".join([head, *chosen]) + "\n"
        files["lifecycle.yml"] = re.sub(
            r"(?<=roles: \[)[^\]]+",
            lambda listed: ", ".join(role for role in listed[0].split(", ") if role in roles),
            files["lifecycle.yml"],
        )
    if answers.strictness == "advisory":
        del files["access.yml"]
        files["lifecycle.yml"] = re.sub(r"(?m)^ +(roles|guard): .*\n", "", files["lifecycle.yml"])
    elif answers.strictness == "strict":
        files["rules.txt"] = files["rules.txt"].replace('flag("Link the Decision', 'reject("Link the Decision')
    return files


def _registration(role: str, folder: Path) -> str:
    name = "runatlas"
    server = ["runatlas", "mcp", "--project-dir", str(folder.resolve())]
    if role:
        name += f"-{role}"
        server += ["--role", role]
    return shlex.join(["claude", "mcp", "add", name, "--", *server])
