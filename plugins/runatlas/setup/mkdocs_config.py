"""Adds the plugin to a `mkdocs.yml` by inserting text, so that every other byte stays as it was."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from runatlas.config_file import PLUGIN, plugin_entries, plugin_names
from runatlas.errors import RunatlasError


class _Loader(yaml.SafeLoader):
    """Reads `!ENV` and `!!python/name:` as inert values, which can be compared but run nothing."""


_Loader.add_multi_constructor("", lambda _, tag, node: (tag, yaml.serialize(node)))


def load(text: str, path: Path) -> dict[str, Any]:
    """The settings in the text of a `mkdocs.yml`. An error names `path` and the line."""
    try:
        settings = yaml.load(text, _Loader)
    except RecursionError as error:
        raise RunatlasError(f"{path}: it is nested too deeply to read; mend it and run init again.") from error
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}:{mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise RunatlasError(f"{place}: not valid YAML ({problem}); mend it and run init again.") from error
    if not isinstance(settings, dict | None):
        raise RunatlasError(f"{path}: expected settings such as `site_name: ...`; mend it and run init again.")
    return settings or {}


def with_plugin(text: str, path: Path) -> str:
    """Unchanged if the plugin is named already: here, in a group or by inheritance."""
    settings = load(text, path)
    own, inherited = settings.get("plugins"), _inherited_plugins(settings, path, {path.resolve()})
    # MkDocs merges a mapping into the parent's, but lets a list replace the parent's.
    merges = isinstance(inherited, dict) and (isinstance(own, dict) or "plugins" not in settings)
    in_effect = _merged(inherited, own) if "plugins" in settings else inherited
    if isinstance(in_effect, list | dict) and plugin_entries(in_effect):
        return text
    if own is None and inherited is not None and not merges and "plugins" not in settings:
        raise RunatlasError(
            f"{path}: its plugins are a list in {settings['INHERIT']}, which a list here would replace; "
            f"add `- {PLUGIN}` there and run init again."
        )
    goes_first = "print-site" in plugin_names(own)  # which warns unless it is the last
    if own is None:
        # Naming any plugin turns off the default one, which is search.
        wanted: object = {PLUGIN: {}} if merges else ["search", PLUGIN]
    else:
        if isinstance(own, dict):
            wanted = {**own, PLUGIN: {}}
        elif isinstance(own, list) and goes_first:
            wanted = [PLUGIN, *own]
        elif isinstance(own, list):
            wanted = [*own, PLUGIN]
        else:
            wanted = None
    for edited in _edits(text, [f"{PLUGIN}: {{}}"] if merges else ["- search", f"- {PLUGIN}"], goes_first):
        try:
            if load(edited, path) == {**settings, "plugins": wanted}:
                return edited
        except (RunatlasError, RecursionError):
            continue
    raise RunatlasError(f"{path}: cannot add to `plugins` as it is written; add `{PLUGIN}` and run init again.")


def with_site_url(text: str, path: Path, url: str) -> str:
    """Adds `site_url` below `site_name`. Unchanged if it is written already, even as empty, or cannot be added."""
    settings = load(text, path)
    if "site_url" in settings:
        return text
    name = re.search(r"(?m)^\ufeff?site_name *:", text)
    for position in (_next_line(text, name.end()) if name else len(text), len(text)):
        edited = _insert_lines(text, position, [f"site_url: {url}"])
        with suppress(RunatlasError, RecursionError):
            if load(edited, path) == {**settings, "site_url": url}:
                return edited
    return text


def _merged(parent: object, child: object) -> object:
    """As `INHERIT` has it: mappings are merged at every depth, and anything else is replaced."""
    if isinstance(parent, dict) and isinstance(child, dict):
        return parent | {key: _merged(parent.get(key), value) for key, value in child.items()}
    return child


def _inherited_plugins(settings: dict[str, Any], path: Path, seen: set[Path]) -> object:
    name = settings.get("INHERIT")
    if not isinstance(name, str):
        return None
    parent = path.parent / name
    if not parent.is_file() or parent.resolve() in seen:
        problem = "inherits from itself" if parent.is_file() else "does not exist"
        raise RunatlasError(f"{path}: INHERIT names {name}, which {problem}.")
    above = load(parent.read_text("utf-8", errors="replace"), parent)
    plugins, older = above.get("plugins"), _inherited_plugins(above, parent, seen | {parent.resolve()})
    return _merged(older, plugins) if "plugins" in above else older


def _edits(text: str, first_entries: list[str], goes_first: bool) -> Iterator[str]:
    """Ways to write the change, best first. The caller keeps the first that reads back as intended."""
    root = yaml.compose(text, _Loader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    margin = " " * pairs[0][0].start_mark.column if pairs else ""
    step = re.search(rf"^{margin}( +)[\w-]", text, re.MULTILINE)
    entries = [margin + (step[1] if step else "  ") + entry for entry in first_entries]
    key, value = next(((k, v) for k, v in reversed(pairs) if k.value == "plugins"), (None, None))
    if key is None or value is None:
        yield _insert_lines(text, len(text), [*([""] if text.strip() else []), f"{margin}plugins:", *entries])
        if pairs:
            yield _insert_lines(text, _line_start(text, pairs[-1][0].start_mark.index), [f"{margin}plugins:", *entries])
    elif value.start_mark.index < key.end_mark.index:
        return  # an alias, whose anchor others may share
    elif isinstance(value, yaml.ScalarNode):
        emptied = text[: value.start_mark.index].rstrip(" ") + text[value.end_mark.index :]
        yield _insert_lines(emptied, _next_line(emptied, key.end_mark.index), entries)
    elif goes_first:
        yield _prepended(text, value)
    else:
        yield from _appended(text, value)


def _prepended(text: str, plugins: yaml.CollectionNode) -> str:
    is_list = isinstance(plugins, yaml.SequenceNode)
    entry = PLUGIN if is_list else f"{PLUGIN}: {{}}"
    start = plugins.start_mark.index
    if plugins.flow_style:
        return f"{text[: start + 1]}{entry}, {text[start + 1 :]}"
    line = " " * plugins.start_mark.column + ("- " if is_list else "") + entry
    return _insert_lines(text, _line_start(text, start), [line])


def _appended(text: str, plugins: yaml.CollectionNode) -> Iterator[str]:
    is_list = isinstance(plugins, yaml.SequenceNode)
    start, end = plugins.start_mark.index, plugins.end_mark.index
    tokens = [token for token in yaml.scan(text, _Loader) if start <= token.start_mark.index < end]
    written = [token for token in tokens if token.end_mark.index > token.start_mark.index]
    entry = PLUGIN if is_list else f"{PLUGIN}: {{}}"
    if plugins.flow_style:
        last = written[-2]
        if not plugins.value:
            gap = ""
        elif isinstance(last, yaml.FlowEntryToken):
            gap = " "
        else:
            gap = ", "
        yield text[: last.end_mark.index] + gap + entry + text[last.end_mark.index :]
        return
    first = next(token for token in tokens if isinstance(token, yaml.BlockEntryToken | yaml.KeyToken))
    column = first.start_mark.column
    line = " " * column + ("- " if is_list else "") + entry
    position = _next_line(text, written[-1].end_mark.index - 1)
    # Options that are commented out stay under the plugin that they belong to.
    comments = re.compile(rf"(?: {{{column + 1},}}#.*\n)*").match(text, position)
    yield _insert_lines(text, comments.end() if comments else position, [line])
    yield _insert_lines(text, _line_start(text, first.start_mark.index), [line])


def _line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def _next_line(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)


def _insert_lines(text: str, position: int, lines: list[str]) -> str:
    ending = "\r\n" if "\r\n" in text else "\n"
    before = text[:position]
    if before.lstrip("\ufeff") and not before.endswith("\n"):
        before += ending
    return before + "".join(line + ending for line in lines) + text[position:]
