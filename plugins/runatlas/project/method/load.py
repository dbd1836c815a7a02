"""Finds the files of a method and reads them as one."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from runatlas.errors import RunatlasError
from runatlas.project.folder import MAX_FILE_BYTES
from runatlas.project.method.located import Located, decode_text
from runatlas.project.method.parts import Method, Names, Ontology
from runatlas.project.method.read_yaml import path_fault, read_actions, read_grants, read_lifecycles, read_ontology
from runatlas.project.rules.tree import Rule
from runatlas.project.spelling import choices, find, keyword

PRESETS = Path(__file__).parents[1] / "presets"
FILES = ("ontology.yml", "actions.yml", "lifecycle.yml", "access.yml", "rules.txt")
_LINKS_AND_STATES = ("exposes", "has_skill", "supersedes", "retired")


def load_method(project_dir: Path) -> Method:
    """The method in a project folder's `method/`, which may be absent."""
    folder = project_dir / "method"
    contents = {}
    for file in sorted(folder.iterdir()) if folder.exists() else ():
        if is_method_file(file.name):
            with file.open("rb") as stream:
                contents[file.name] = stream.read(MAX_FILE_BYTES + 1)
    return parse_method(contents, f"{folder}/")


def is_method_file(name: str) -> bool:
    """Whether a file in `method/` is read. One with a wrong name is read too, to be refused."""
    return not name.startswith(".") and name.lower().endswith((".yml", ".yaml", ".txt"))


def parse_method(contents: Mapping[str, bytes], place: str = "") -> Method:
    """`contents` is by file name, and `place` goes before that name in messages."""
    texts = _texts(contents, place)
    documents = {name: Located.parse(*texts[name]) for name in texts if name.endswith(".yml")}
    ontology, renamed = None, None
    if "ontology.yml" in documents:
        sections = documents["ontology.yml"].fields("objects", "links", "names")
        renamed = sections["names"]
        if sections["objects"] or sections["links"]:
            ontology = read_ontology(sections["objects"], sections["links"])
    lifecycles = read_lifecycles(documents["lifecycle.yml"], ontology) if "lifecycle.yml" in texts else {}
    actions = read_actions(documents["actions.yml"], ontology, lifecycles) if "actions.yml" in texts else None
    grants = read_grants(documents["access.yml"], ontology, lifecycles, actions) if "access.yml" in texts else None
    rules: tuple[Rule, ...] = ()
    if "rules.txt" in texts:
        from runatlas.project.rules.parse import parse_rules

        rules = parse_rules(*texts["rules.txt"], lambda path: path_fault(path, ontology, lifecycles))
    version = hashlib.sha256("".join(f"{name}\0{texts[name][0]}\0" for name in sorted(texts)).encode()).hexdigest()
    return Method(version[:12], _names(renamed, ontology), ontology, actions or {}, lifecycles, grants, rules)


def _texts(contents: Mapping[str, bytes], place: str) -> dict[str, tuple[str, str]]:
    texts: dict[str, tuple[str, str]] = {}
    for written, data in contents.items():
        name, file = written.lower().replace(".yaml", ".yml"), place + written
        # Absent means permissive, so a misnamed access file must not pass for an absent one.
        if name not in FILES:
            raise RunatlasError(f"{file}: not a method file; {choices(name, FILES)}")
        if name in texts:
            raise RunatlasError(f"{file}: {texts[name][1]} is there too; keep one of them.")
        if len(data) > MAX_FILE_BYTES:
            raise RunatlasError(f"{file}: a method file may be 1 MiB at most.")
        texts[name] = (decode_text(data, file), file)
    return texts


@cache
def _default_names() -> dict[str, str]:
    document = Located.parse((PRESETS / "names.yml").read_text("utf-8"), "names.yml")
    return {key.text("a key"): value.text("a name") for key, value in document.pairs("names")}


def _names(renamed: Located | None, ontology: Ontology | None) -> Names:
    names = _default_names()
    if renamed:
        names = names | {key: value.text("a name") for key, value in renamed.fields(*names).items() if value}
    types = ontology.objects if ontology else {}
    return Names(
        **{key: keyword(name) if key in _LINKS_AND_STATES else find(name, types) or name for key, name in names.items()}
    )
