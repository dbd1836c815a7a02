import pytest

from benchmarks.project_precedents import accuracy, best_threshold, read_halves
from runatlas.errors import RunatlasError
from runatlas.project.similarity.lexical import Lexical
from runatlas.project.similarity.search import choose_measure
from runatlas.project.similarity.words import search_words


def test_identifiers_are_split_into_words():
    assert search_words("parseHTTPHeader of tide_tables.v2 潮汐") == [
        "parse",
        "http",
        "header",
        "tide",
        "tables",
        "v2",
        "潮",
        "汐",
    ]


@pytest.mark.parametrize("query", ["sqlite", "SQLite", "tide table", "TideTable"])
def test_a_name_is_found_whole_or_by_its_parts(solo, query):
    solo.decide("Keep each TideTable in SQLite")
    assert len(solo.json("why", query)["precedents"]) == 1


def test_three_precedents_come_back_on_a_pass_too(team):
    for name in ("charge_card", "resize_photo", "send_mail", "parse_date"):
        team.invoke("developer", "ProposeAPI", name, description=name.replace("_", " "))
    answer = team.invoke("developer", "ProposeAPI", "detect_faces", description="Find the faces and eyes in a photo")
    first, *others = answer["precedents"]
    assert (answer["outcome"], first["object"], first["method"]) == ("PASS", "API:resize_photo", "bm25")
    assert 0 < first["score"] < 0.55
    assert [other["score"] for other in others] == [0, 0]


def test_a_deprecated_api_is_found_but_flags_nothing(team):
    team.invoke("developer", "ProposeAPI", "charge_card", description="Charge a card")
    team.invoke("architect", "DeprecateAPI", "charge_card")
    assert team.json("why", "charging cards")["precedents"][0]["status"] == "deprecated"
    assert team.invoke("developer", "ProposeAPI", "chargeCard", description="Charge a card")["outcome"] == "PASS"


@pytest.mark.parametrize("query", ['tides" OR (', "NEAR(tides*) -x ^y", "tides'; DROP TABLE words; --"])
def test_a_query_is_only_words(solo, query):
    solo.decide("Tides")
    assert solo.json("why", query)["precedents"][0]["object"] == "Decision:Tides"


def test_the_shipped_thresholds_are_those_of_the_tuning_half(model):
    tuning = read_halves()["tuning"]
    assert [best_threshold(tuning, measure) for measure in (Lexical(), model)] == [Lexical.threshold, model.threshold]


def test_the_model_meets_its_aims_on_the_held_out_half(model):
    found = accuracy(read_halves()["held-out"], model)
    assert found.right / found.proposals >= 0.8
    assert found.top_three / found.duplicates >= 0.95


def test_the_model_loads_from_a_folder(model, monkeypatch, tmp_path):
    from runatlas.project.similarity.semantic import _from_hub

    monkeypatch.setenv("RUNATLAS_SIMILARITY", str(_from_hub("tokenizer.json").parent))
    assert choose_measure(pytest.fail).name == "all-MiniLM-L6-v2"
    monkeypatch.setenv("RUNATLAS_SIMILARITY", str(tmp_path))
    with pytest.raises(RunatlasError, match=f"{tmp_path}: cannot load the model"):
        choose_measure(pytest.fail)


def test_a_model_that_cannot_be_fetched_gives_way_to_words_with_a_warning(monkeypatch):
    def offline(file):
        raise OSError("no route")

    monkeypatch.setattr("runatlas.project.similarity.semantic._from_hub", offline)
    warnings = []
    assert choose_measure(warnings.append).name == "bm25"
    assert "no route. Comparing by words instead" in warnings[0]
