import re
from pathlib import Path

import msgspec
import pytest

from runatlas.errors import RunatlasError
from runatlas.project.dates import iso_date
from runatlas.project.method.load import FILES, PRESETS, parse_method

TEAM = {file.name: file.read_text() for file in (PRESETS / "team").iterdir()}
KEYWORDS = re.compile(
    r"(?<!\$)\b(objects|links|from|to|type|required|(?<=required: )true|text|string|enum|values|cardinality"
    r"|one-to-many|object|parameters|effects|create|transition|states|initial|transitions|roles|guard|allow|if)"
    r"(?=[:,}\n])|^(rule|when|then|end)\b",
    re.MULTILINE,
)


def parse(**changed):
    files = TEAM | {name.replace("_", "."): text for name, text in changed.items()}
    return parse_method({name: text.encode() for name, text in files.items()})


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", " \t\n").encode(),
        lambda text: KEYWORDS.sub(lambda word: word[0].upper(), text).encode(),
    ],
)
def test_files_load_as_people_save_them(save):
    method = parse_method({name.title().replace("Yml", "yaml"): save(text) for name, text in TEAM.items()})
    assert msgspec.structs.replace(method, version="") == msgspec.structs.replace(parse(), version="")


def test_line_endings_do_not_change_the_version():
    assert parse(rules_txt=TEAM["rules.txt"].replace("\n", "\r\n")).version == parse().version


def test_yaml_does_not_turn_names_into_other_things():
    method = parse_method({"lifecycle.yml": b"Lamp: &a\n  states: [on, off, no, 1.10]\nFan:\n  <<: *a\n  initial: Off"})
    assert (method.lifecycles["Lamp"].states, method.lifecycles["Fan"].initial) == (("on", "off", "no", "1.10"), "off")


@pytest.mark.parametrize(
    "text",
    ["2026-12-14", "2026/12/14", "20261214", "14 Dec 2026", "December 14th, 2026", "14.12.2026", "12/14/2026"],
)
def test_a_date_loads_in_any_clear_spelling(text):
    method = parse(ontology_yml=TEAM["ontology.yml"].replace("due: date", f'due: {{type: date, default: "{text}"}}'))
    assert method.ontology.objects["Task"]["due"].default == "2026-12-14"


@pytest.mark.parametrize("text", ["2026/1/2", "2026年1月2日", "Fri, 2nd of Jan. 2026", "2026 Jan 2", "02-JAN-2026"])
def test_a_year_in_front_or_a_named_month_leaves_one_reading(text):
    assert iso_date(text) == "2026-01-02"


@pytest.mark.parametrize(
    "text", ["Dec 2026", "14 Dec", "14/12/26", "Monday", "20261412", "31.2.2026", "14 Dec 2026 1:01 EST", ""]
)
def test_no_part_of_a_date_is_guessed_or_dropped(text):
    with pytest.raises(ValueError, match="is not a date"):
        iso_date(text)


def test_a_time_is_brought_to_utc():
    assert iso_date("2026-12-14 01:30+02:00") == "2026-12-13T23:30:00.000Z"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"ontology_yml": "objects:\n  A:\n    b: strng"},
            'ontology.yml:3: unknown property type "strng"; did you mean',
        ),
        ({"ontology_yml": "objects:\n  A: {}\n  a: {}"}, 'ontology.yml:3: "a" is given twice; the first is on line 2.'),
        ({"ontology_yml": "objects:\n\tA: {}"}, "ontology.yml:2: not valid YAML"),
        (
            {"ontology_yml": "objects:\n  A:\n    b: {type: date, default: 1/2/2026}"},
            'ontology.yml:3: "1/2/2026" could',
        ),
        ({"ontology_yml": "- " * 5000}, "ontology.yml:1: the values are nested too deeply"),
        ({"lifecycle_yml": "Task:\n  states: [a]\n  initial: b"}, 'lifecycle.yml:3: unknown state "b"; use a.'),
        ({"lifecycle_yml": "Task:\n  states: [a]\n  transition: []"}, 'lifecycle.yml:3: unknown key "transition"; did'),
        (
            {"lifecycle_yml": "Task:\n  states: [a]\n  transitions:\n  - {from: a, to: a, guard: Task -x-> Commit}"},
            'lifecycle.yml:4: unknown link type "x"',
        ),
        ({"actions_yml": "Go:\n  object: Task\n  effects:\n  - run: ls"}, 'actions.yml:4: unknown effect "run"'),
        ({"actions_yml": "Go:\n  object: Task\n  effects:\n  - transition: $to"}, "actions.yml:4: $to is not a param"),
        ({"access_yml": "dev:\n  - CreateTsk"}, 'access.yml:2: unknown action "CreateTsk"; did you mean CreateTask?'),
        ({"access_yml": "dev:\n  - *"}, "access.yml:2: not valid YAML"),
        ({"access_yml": "dev:\n  - {allow: decide, if: owner}"}, 'access.yml:2: "owner" is not a path'),
        ({"access_yml": "dev:\n  - allow: decide\n    if:"}, "access.yml:3: expected a path here."),
        ({"acess_yml": ""}, "acess.yml: not a method file; did you mean access.yml?"),
        ({"access_yml": "#" * 2**20 + "\n"}, "access.yml: a method file may be 1 MiB at most."),
        (
            {"rules_txt": 'rule "a" when\nlinked("API -x-> Task") then flag("b") end'},
            "rules.txt:2:8: unknown link type",
        ),
    ],
)
def test_a_mistake_gets_its_file_line_and_cause(files, message):
    with pytest.raises(RunatlasError) as caught:
        parse(**files)
    assert str(caught.value).startswith(message)
    assert "\n" not in str(caught.value)


def test_a_broken_method_stops_writes_and_fails_the_check(team):
    file = team.method("access.yml", b"caf\xe9: [decide]")
    message = f"{file}:1: this is not UTF-8 text; save the file as UTF-8."
    assert team.run("decide", "a", "--why", "Yes.").output == f"Error: {message}\n"
    assert team.json("check")["faults"] == [message]


def test_the_examples_in_the_manual_load():
    manual = (Path(__file__).parents[2] / "docs" / "project-graph.md").read_text("utf-8")
    method = manual.partition("### Ontology")[2]
    examples = dict(zip(FILES, re.findall(r"```(?:yaml|text)\n(.*?)```", method, re.DOTALL), strict=True))
    ontology, actions, lifecycle, access, rules = (parse_method({name: examples[name].encode()}) for name in FILES)
    assert (list(ontology.ontology.links), list(actions.actions)) == (["exposes"], ["ProposeAPI"])
    assert (list(lifecycle.lifecycles), access.roles) == (["Feature"], ["manager", "developer"])
    assert [rule.name for rule in rules.rules] == ["back it up"]
