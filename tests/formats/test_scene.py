import json

import jsonschema
import pytest
import yaml

from runatlas.errors import RunatlasError
from runatlas.formats.scene import load_scene, load_scenes, scene_schema
from runatlas.model.scene import Event, Scene, SceneAgent
from tests.stories import SCENES

WAVE = """\
id: wave
title: A wave
summary: Two agents.
mock: true
durationMs: 1000
agents:
  - {id: main, label: Main, role: main, seat: desk/main, lane: 0}
  - {id: api, label: API, role: task, seat: desk/main, lane: 1, parent: main}
  - {id: sage, label: Sage, role: advisor, seat: desk/main, lane: 2}
events:
  - {id: e1, t: 900, kind: agent.result, actor: api, label: Ready, final: true}
  - {id: e2, t: 100, kind: agent.spawn, actor: main, target: api, label: Go}
"""

LOADED = Scene(
    "wave",
    "A wave",
    "Two agents.",
    True,
    1000,
    (
        SceneAgent("main", "Main", "main", "desk/main", 0),
        SceneAgent("api", "API", "task", "desk/main", 1, "main"),
        SceneAgent("sage", "Sage", "advisor", "desk/main", 2),
    ),
    (
        Event("e2", 100, "agent.spawn", "main", "Go", "api"),
        Event("e1", 900, "agent.result", "api", "Ready", final=True),
    ),
)


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, name="wave.yml"):
        (tmp_path / name).write_bytes(text.encode())
        return load_scene(str(tmp_path / name))

    return write_and_load


def test_a_scene_with_a_bom_crlf_and_unsorted_events_loads(load):
    assert load("\ufeff" + WAVE.replace("\n", "\r\n")) == LOADED


def test_json_gives_the_same_scene(load):
    assert load(json.dumps({"$schema": "scene.json", **yaml.safe_load(WAVE)}, indent="\t"), "wave.json") == LOADED


@pytest.mark.parametrize("word", ["7", "0", "007", "1.10", "1e3", "no", "on", "true", "2026-01-02"])
def test_ids_stay_as_typed(load, word):
    scene = load(WAVE.replace("api", word).replace("e1", word).replace("id: wave", f"id: {word}"))
    assert (scene.id, scene.agents[1].id, scene.events[1].id, scene.events[1].actor) == (word,) * 4


def test_numbers_may_be_written_in_other_ways(load):
    assert load(WAVE.replace("1000", "1_000").replace("900", "9.0e2").replace("t: 100", "t: '100'")) == LOADED


def test_half_a_surrogate_pair_is_replaced(load):
    assert load(json.dumps(yaml.safe_load(WAVE) | {"title": "a\ud83d"}), "wave.json").title == "a?"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("actor: api", "actor: apx", '11: event e1 names the unknown actor "apx"; the scene has main, api, sage.'),
        ("target: api", "target: x", '12: event e2 names the unknown target "x"; the scene has main, api, sage.'),
        ("parent: main", "parent: x", '8: agent api names the unknown parent "x"; the scene has main, api, sage.'),
        ("lane: 0", "lane: 0, parent: api", "7: agent main is in a parent cycle: main → api → main."),
        ("parent: main", "parent: api", "8: agent api is in a parent cycle: api → api."),
        ("id: e2", "id: e1", "12: event e1 has a duplicate id: events number 1 and 2 share it."),
        ("id: sage", "id: api", "9: agent api has a duplicate id: agents number 2 and 3 share it."),
        ("t: 900", "t: 1001", "11: event e1 is at 1001 ms, past the end of the scene (durationMs is 1000)."),
        ("mock: true\n", "", '1: the scene must say "mock: true"'),
        ("mock: true", "mock: false", '1: the scene must say "mock: true"'),
        ("id: wave", "id: ../up", '1: the scene has the id "../up", which cannot name a folder'),
        ("durationMs: 1000", "durationMs: 0", "1: the scene needs a durationMs above 0."),
        ("durationMs", "duration_ms", '1: the scene has the unknown field "duration_ms"; did you mean "durationMs"?'),
        ("title: A wave", "title: [a]", '1: the scene has a list or mapping for "title"'),
        ("t: 900", "t: 0.9", '11: event e1 has 0.9 for "t"; it must be whole milliseconds'),
        ("t: 900", "t: -1", '11: event e1 has -1 for "t"; it must be whole milliseconds'),
        ("t: 900", "t: 1s", '11: event e1 has "1s" for "t"; it must be a plain number.'),
        ("lane: 0", "lane: nan", '7: agent main has "nan" for "lane"; it must be a plain number.'),
        ("id: e2, ", "", '12: event number 2 is missing "id".'),
        ("target: api, ", "", '12: event e2 is missing "target".'),
        ("agent.spawn", "agent.spwan", '12: event e2 has the unknown kind "agent.spwan"; did you mean "agent.spawn"?'),
        ("final: true", "final: maybe", '11: event e1 has "maybe" for "final"; it must be true or false.'),
        ("final: true", "wait: true", '11: event e1 has "wait", which only an agent.block may have.'),
        ("label: Go", "label: Go, final: true", '12: event e2 has "final", which only an agent.result may have.'),
        ("target: api", "target: main", '12: event e2 has "main" spawn itself'),
        ("lane: 2", "lane: 2, parent: main", "9: agent sage is an advisor, so it has no parent"),
        ("parent: main", "parent: sage", '8: agent api has the advisor "sage" as its parent'),
        ("target: api", "target: sage", "12: event e2 is a spawn with an advisor in it"),
        ("agent.spawn", "advisor.span", "12: event e2 needs an advisor as its actor"),
    ],
)
def test_a_mistake_is_told_with_the_file_the_place_and_the_cause(load, tmp_path, old, new, message):
    with pytest.raises(RunatlasError) as raised:
        load(WAVE.replace(old, new))
    assert str(raised.value).startswith(f"{tmp_path / 'wave.yml'}, line {message}")


def test_a_mistake_in_json_has_its_line_too(load):
    text = json.dumps(yaml.safe_load(WAVE.replace("actor: api", "actor: apx")), indent=1)
    with pytest.raises(RunatlasError, match=r"wave\.json, line 32: event e1 names the unknown actor"):
        load(text, "wave.json")


@pytest.mark.parametrize("text", ["", "- a", "words"])
def test_a_file_that_is_no_mapping_is_refused(load, text):
    with pytest.raises(RunatlasError, match=r"wave\.yml: the scene must be a mapping with the fields id, title"):
        load(text)


def test_events_are_counted_with_aliases_expanded(load):
    with pytest.raises(RunatlasError, match="has 10,001 events, over the limit of 10,000"):
        load(WAVE.replace("- {id: e2", "- &e {id: e2") + "  - *e\n" * 9999)


def test_a_folder_gives_its_scenes_and_an_absent_one_none(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "a.yaml").write_text(WAVE)
    (tmp_path / "more/b.YML").write_text(WAVE.replace("id: wave", "id: tide"))
    (tmp_path / "._a.yaml").write_bytes(b"\0\5")
    (tmp_path / "README.md").write_text("Notes")
    assert [scene.id for scene in load_scenes(tmp_path)] == ["wave", "tide"]
    assert load_scenes(tmp_path / "absent") == []


def test_two_scenes_may_not_share_an_id(tmp_path):
    (tmp_path / "a.yml").write_text(WAVE)
    (tmp_path / "b.yml").write_text(WAVE.replace("id: wave", "id: Wave"))
    with pytest.raises(RunatlasError, match=r'b\.yml: duplicate scene id "Wave"; .*a\.yml has it too'):
        load_scenes(tmp_path)


def test_the_schema_accepts_good_scenes_and_refuses_bad_ones():
    jsonschema.Draft202012Validator.check_schema(scene_schema())
    is_valid = jsonschema.Draft202012Validator(scene_schema()).is_valid
    good = [WAVE.replace("api", "7"), *(path.read_text() for path in SCENES.glob("*.yml"))]
    changes = [("mock: true", ""), ("t: 900", "t: -1"), ("final", "finale"), ("id: wave", "id: ../a"), ("task", "boss")]
    assert [is_valid(yaml.safe_load(text)) for text in good] == [True] * 3
    assert [is_valid(yaml.safe_load(WAVE.replace(old, new))) for old, new in changes] == [False] * 5


def test_the_example_in_the_manual_loads_and_fails_as_it_says(load):
    manual = (SCENES.parents[1] / "docs/scenes.md").read_text("utf-8")
    example, message = (manual.split(f"```{kind}\n")[1].split("\n```")[0] for kind in ("yaml", "text"))
    assert [agent.id for agent in load(example, "errand.yml").agents] == ["main", "scout"]
    with pytest.raises(RunatlasError) as raised:
        load(example.replace("actor: scout", "actor: scot"), "errand.yml")
    assert str(raised.value).endswith(message.removeprefix("scenes/"))
