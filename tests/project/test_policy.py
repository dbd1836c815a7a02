import pytest


@pytest.fixture
def busy(team):
    team.decide("use-sqlite")
    team.invoke("developer", "CreateTask", "Task:cache")
    team.invoke("architect", "CreateFeature", "Feature:tables")
    team.invoke("architect", "AdvanceFeature", "Feature:tables", to="accepted")
    team.invoke("developer", "ProposeAPI", "API:charge", description="Charge a card", module="billing")
    team.link("manager", "Role:developer", "owns", "Module:search")
    return team


ILLEGAL = [
    (
        ("developer", "ApproveArchitecture", "Decision:use-sqlite", {}),
        "developer may not use ApproveArchitecture. Ask manager or architect.",
    ),
    (
        ("integrator", "AdvanceTask", "Task:cache", {"to": "done"}),
        "Task:cache cannot go from proposed to done; from there it can go to active.",
    ),
    (
        ("architect", "AdvanceFeature", "Feature:tables", {"to": "in_progress"}),
        "Feature:tables enters in_progress only if `Feature <-motivates- Decision[accepted]` holds; "
        "first link it with a Decision that is accepted.",
    ),
    (
        ("developer", "DeprecateAPI", "API:charge", {}),
        "developer may use DeprecateAPI only where `Role -owns-> Module -exposes-> API` leads from Role:developer, "
        "and none leads to API:charge. Ask manager or architect.",
    ),
]


@pytest.mark.parametrize(("move", "reason"), ILLEGAL)
def test_an_illegal_move_is_rejected_until_the_files_that_forbid_it_are_gone(busy, move, reason):
    assert busy.invoke(*move[:3], **move[3])["reasons"] == [reason]
    for name in ("access.yml", "lifecycle.yml", "rules.txt"):
        (busy.folder / "method" / name).unlink()
    assert busy.invoke(*move[:3], **move[3])["outcome"] == "PASS"


@pytest.mark.parametrize("why", ["", "  \n", "\u200b", "..."])
def test_a_move_without_a_why_is_rejected_whatever_the_method(team, why):
    reasons = ["A move needs a reason: say why, with --why (`why` over MCP)."]
    assert team.invoke("manager", "CreateTask", "Task:a", why)["reasons"] == reasons
    for file in (team.folder / "method").iterdir():
        file.unlink()
    assert team.decide("a", why)["reasons"] == reasons
    assert team.link("manager", "A:a", "to", "B:b", why)["reasons"] == reasons


def test_one_agent_needs_no_set_up_and_a_rejection_leaves_no_folder(solo):
    assert solo.run("decide", "Use tabs").exit_code == 3
    assert not solo.folder.exists()
    result = solo.run("decide", "API: version it by path", "--why", "Proxies drop headers.")
    assert result.output == f"PASS  Decision:API: version it by path  recorded {solo.records()[0].stem}\n"
    assert solo.link("", "Idea:a", "Leads To", "Thing:b")["outcome"] == "PASS"
    assert solo.invoke("", "CreateTask", "Task:a")["reasons"] == ['Unknown action "CreateTask"; use decide or link.']


def test_access_is_judged_before_parameters(team):
    assert team.invoke("devop", "ProposeAPI", "API:a", colour="red")["reasons"] == [
        "devop may not use ProposeAPI. Ask manager, architect or developer."
    ]
    assert team.invoke("Developer", "proposeapi", "api:a", colour="red")["reasons"] == [
        'Unknown parameter "colour"; use description, module, signature or title.',
        "Give the parameter description (text, required).",
    ]


def test_an_unknown_or_absent_role_is_denied(team, monkeypatch):
    assert "did you mean developer?" in team.decide("a", role="develper")["reasons"][0]
    assert "give --role or set RUNATLAS_ROLE" in team.decide("a", role="")["reasons"][0]
    monkeypatch.setenv("RUNATLAS_ROLE", "devop")
    team.run("decide", "a", "--why", "Because.")
    assert team.json("show", "a")["history"][0]["role"] == "devop"


def test_a_guard_needs_the_decision_to_be_accepted_and_the_link_to_be_valid(busy):
    def start():
        return busy.invoke("architect", "AdvanceFeature", "tables", to="In Progress")["outcome"]

    busy.link("architect", "Decision:use-sqlite", "motivates", "Feature:tables")
    assert start() == "REJECT"
    busy.invoke("architect", "ApproveArchitecture", "use-sqlite")
    busy.link("architect", "Decision:use-sqlite", "motivates", "Feature:tables", valid_until="2001-01-01")
    assert start() == "REJECT"
    busy.link("architect", "Decision:use-sqlite", "motivates", "Feature:tables")
    assert start() == "PASS"


def test_only_an_integrator_finishes_a_task_and_only_with_a_commit(busy):
    busy.invoke("developer", "AdvanceTask", "Task:cache", to="active")
    assert "Task -closed_by-> Commit" in busy.invoke("integrator", "AdvanceTask", "cache", to="done")["reasons"][0]
    busy.link("developer", "Task:cache", "closed_by", "Commit:abc1234")
    assert busy.invoke("developer", "AdvanceTask", "cache", to="done")["reasons"] == [
        "Only integrator or manager may move Task:cache from active to done."
    ]
    assert busy.invoke("integrator", "AdvanceTask", "cache", to="done")["outcome"] == "PASS"


def test_an_owner_may_deprecate_and_is_flagged_without_a_decision(busy):
    busy.invoke("developer", "ProposeAPI", "API:find", description="Find pages", module="Module:search")
    busy.invoke("developer", "ProposeAPI", "API:rank", description="Order hits", module="search")
    assert busy.invoke("developer", "DeprecateAPI", "API:find")["reasons"] == [
        'Link the Decision that retires this API (rule "deprecate by decision").'
    ]
    assert busy.invoke("developer", "DeprecateAPI", "API:rank", decision="use-sqlite")["outcome"] == "PASS"


def test_ownership_cannot_be_taken(busy):
    assert busy.link("developer", "Role:developer", "owns", "Module:billing")["outcome"] == "REJECT"
    assert "one-to-many" in busy.link("architect", "Module:search", "exposes", "API:charge")["reasons"][0]
    assert busy.invoke("developer", "ProposeAPI", "API:charge", description="x", module="search")["reasons"] == [
        "API:charge exists already; use it, or choose another name."
    ]
    assert busy.invoke("developer", "import", "API:charge", module="search")["outcome"] == "REJECT"


def test_an_api_moves_to_another_module_once_the_old_link_is_ended(busy):
    busy.link("architect", "Module:billing", "exposes", "API:charge", valid_until="2001-01-01")
    assert busy.link("architect", "Module:search", "exposes", "API:charge")["outcome"] == "PASS"


@pytest.mark.parametrize(
    ("link", "reason"),
    [
        (("Task:cache", "owns", "Module:a"), "owns goes from Role to Module; Task:cache does not fit."),
        (("Role:devop", "own", "Module:a"), 'The ontology has no link type "own"; did you mean owns?'),
        (("Tsak:a", "depends_on", "Module:a"), 'The ontology has no type "Tsak"; did you mean Task?'),
        (("Task:cache", "implements", "Feature:table"), "Feature:table does not exist; did you mean tables?"),
        (("Task:cache", "depends_on", "cache"), 'The link: "cache" is not an object; write it as Type:name.'),
    ],
)
def test_a_link_must_fit_the_ontology(busy, link, reason):
    assert busy.link("manager", *link)["reasons"] == [reason]


def test_parameters_are_typed(team):
    assert team.invoke("developer", "CreateTask", "a", priority="urgent", due="01/02/2027")["reasons"] == [
        'The parameter priority: "urgent" is not low, normal or high.',
        'The parameter due: "01/02/2027" could be 2027-01-02 or 2027-02-01; write the one that you mean.',
    ]
    team.invoke("developer", "CreateTask", "a", priority="HIGH", due="1st Feb 2027")
    assert team.json("show", "Task:a")["properties"] == {"title": "a", "priority": "high", "due": "2027-02-01"}
    assert team.invoke("developer", "AdvanceTask", "API:a", to="active")["reasons"] == [
        "AdvanceTask acts on Task objects, and API:a is not one."
    ]


@pytest.mark.parametrize(
    "context",
    [
        {"confidence_score": "1.5"},
        {"confidence_score": "nan"},
        {"valid_from": "2027-01-02", "valid_until": "2027-01-01"},
        {"valid_from": "1900-01-01"},
        {"aproved_by": "me"},
    ],
)
def test_bad_context_is_rejected(solo, context):
    assert solo.decide("a", **context)["outcome"] == "REJECT"


def test_a_link_carries_its_context_and_expires(solo, on_day):
    context = {
        "approved_by": "architect",
        "approved_via": "review",
        "policy_ref": "P-1",
        "valid_from": "2026-12-12",
        "valid_until": "2026-12-14",
        "temporal_info": "Q4",
        "quantitative_data": "3 ms",
        "provenance": "a meeting",
        "confidence_score": 0.8,
    }
    on_day(10)
    solo.link("", "Role:dev", "owns", "Module:a", "Holiday cover.", supporting_sentences="Agreed.", **context)
    on_day(20)
    (link,) = solo.json("show", "Module:a")["links"]
    assert link["context"] == context | {"decision_trace": "Holiday cover.", "supporting_sentences": ["Agreed."]}
    days = ("2026-12-11", "14 Dec 2026", "2026-12-15")
    statuses = [solo.json("show", "Module:a", "--as-of", day)["links"][0]["status"] for day in days]
    assert statuses == ["not yet valid", "active", "expired"]
    assert "Role:dev -owns-> Module:a  [expired]" in solo.run("show", "Module:a").output
    assert "did not exist yet" in solo.run("show", "Module:a", "--as-of", "2026-12-09").output


def test_as_of_shows_the_state_and_the_precedents_of_that_day(team, on_day):
    on_day(10)
    team.decide("Cache in Redis", "Lookups are slow.")
    on_day(12)
    team.invoke("architect", "ApproveArchitecture", "Cache in Redis")
    team.decide("Cache in SQLite", "One file.")
    team.link("architect", "Decision:Cache in SQLite", "supersedes", "Decision:Cache in Redis")

    def found(*as_of):
        return {hit["title"]: hit["status"] for hit in team.json("why", "caching", *as_of)["precedents"]}

    assert found("--as-of", "2026-12-11") == {"Cache in Redis": "proposed"}
    assert found() == {"Cache in Redis": "accepted", "Cache in SQLite": "proposed"}
    team.invoke("architect", "ApproveArchitecture", "Cache in SQLite")
    assert found() == {
        "Cache in Redis": "accepted, superseded by Decision:Cache in SQLite",
        "Cache in SQLite": "accepted",
    }


def test_why_says_why_a_decision_was_turned_down(team):
    team.decide("Run Redis", "Lookups are slow.")
    team.invoke("architect", "AdvanceDecision", "Run Redis", "We must work offline.", to="rejected")
    assert (
        "      Why: Lookups are slow.\n      Then rejected: We must work offline.\n" in team.run("why", "redis").output
    )


def test_the_manifest_follows_the_method_and_the_graph(busy):
    busy.invoke("developer", "ProposeAPI", "API:find", description="Find pages", module="search")
    busy.link("manager", "Role:developer", "has_skill", "Skill:python")
    manifest = busy.json("manifest", "--role", "developer")
    actions = {action["name"]: action for action in manifest["actions"]}
    assert "ApproveArchitecture" not in actions
    assert (actions["DeprecateAPI"]["objects"], manifest["skills"]) == (["API:find"], ["python"])
    steps = manifest["lifecycles"]["Task"]["transitions"]
    assert [(step["from"], step["to"]) for step in steps if not step["allowed"]] == [("active", "done")]
    assert [rule["rule"] for rule in manifest["guardrails"]] == ["reuse before you build", "deprecate by decision"]
    assert (
        "only where Role -owns-> Module -exposes-> API: API:find" in busy.run("manifest", "--role", "developer").output
    )
    busy.method("access.yml", "developer: [Approve*]")
    changed = busy.json("manifest", "--role", "developer")
    assert [action["name"] for action in changed["actions"]] == ["ApproveArchitecture"]
    assert changed["method_version"] != manifest["method_version"]
    assert busy.run("manifest", "--role", "devop").output == 'Error: access.yml has no role "devop"; use developer.\n'


def test_the_core_goes_by_the_names_that_the_ontology_gives(solo):
    solo.method("ontology.yml", "objects: {Ruling: {}, Tool: {}}\nnames: {decision: Ruling, capability: Tool}")
    solo.method("actions.yml", "Build: {object: Tool, effects: create}")
    solo.method("rules.txt", 'rule "r" when similar(summary, EXISTING_CAPABILITY, 0.55) then flag("Seen") end')
    assert solo.decide("a")["object"] == "Ruling:a"
    solo.invoke("", "Build", "wood_saw", "Cuts planks.")
    assert "Nearest: Tool:wood_saw" in solo.invoke("", "Build", "plank_saw", "Cuts wood.")["reasons"][0]


def test_record_text_cannot_steer_the_terminal(solo):
    solo.decide("a", "red \x1b[2J text\nHistory:")
    output = solo.run("show", "Decision:a").output
    assert "      Why: red \ufffd[2J text\n        History:\n" in output
