import random
import re

import pytest

from runatlas.errors import RunatlasError
from runatlas.project.record import Precedent
from runatlas.project.rules.evaluate import Facts, remarks
from runatlas.project.rules.parse import parse_rules

FIELDS = {"role": "developer", "confidence": 0.4, "evidence_count": 2, "valid_until": "2026-12-14", "params.size": 3}
FACTS = Facts(FIELDS, lambda path: True, lambda text: Precedent("API:a", 0.6, "bm25"), lambda text, phrases: 0.3)


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ('ROLE == "Developer" AND NOT confidence >= .5', True),
        ("true or true and false", True),
        ("(true or true) and false", False),
        ("not false and false", False),
        ("approved_by", False),
        ('approved_by != "me"', True),
        ("confidence_score < 1", False),
        ("role contains 'VELO'", True),
        ('valid_until < "15 Dec 2026"', True),
        ("params.size > evidence_count", True),
        ('params.size == "3"', False),
        ('sim(role, "coder") > 0.4', False),
        ("similar(role, existing_capability, 0.6)", True),
    ],
)
def test_conditions(condition, holds):
    rules = parse_rules(f'rule "r" when {condition} then flag("x") end', "rules.txt")
    assert bool(list(remarks(rules, FACTS))) is holds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'rule "r"\nwhen rol == "a" then flag("x") end',
            "2:6: unknown field `rol` (text needs quotes); did you mean role?",
        ),
        ('rule "r" when role > 3 then flag("x") end', "1:20: a text cannot be compared with a number."),
        ('rule "r" when true then\n  flag("x")', "2:11: found the end of the file where `end` or a name should be."),
        ('rule "r when', "1:6: this quote is not closed."),
        (
            'rule "r" when sim(role, NOPE) > 0 then flag("x") end',
            "1:25: unknown concept `NOPE`; use EXISTING_CAPABILITY.",
        ),
        ('rule "r" when sim(role, "a") then flag("x") end', "1:15: this is a number, not a condition; compare it"),
        ('rule "r" when similar(role, "a", 0.5) then reject("x") end', "1:44: a similarity may flag but never reject"),
        ('rule "r" when __import__("os") then flag("x") end', "1:15: unknown function `__import__`"),
        ('rule "r" when ' + "not " * 5000 + 'true then flag("x") end', "1:219: a condition may be nested 50 deep"),
    ],
)
def test_a_mistake_gets_its_line_and_column(text, message):
    with pytest.raises(RunatlasError, match=re.escape(f"rules.txt:{message}")):
        parse_rules(text, "rules.txt")


def test_verbs_and_priorities_through_the_gate(solo):
    solo.method(
        "rules.txt",
        """concept RISK = ["delete data", "drop table"]
        rule "low" when evidence_count == 0 then notify("No evidence") end
        rule "high" priority 5 when similar(decision_trace, RISK, 0.55) then flag("Risky") end
        rule "stop" when confidence < 0.2 then reject("Be surer") end""",
    )
    answers = [solo.decide("a", "Fine."), solo.decide("b", "Dropping tables."), solo.decide("c", confidence_score=0.1)]
    assert [(answer["outcome"], answer["reasons"]) for answer in answers] == [
        ("PASS", ['No evidence (rule "low").']),
        ("FLAG", ['Risky (rule "high").', 'No evidence (rule "low").']),
        ("REJECT", ['Be surer (rule "stop").']),
    ]


def test_a_rule_on_the_relation_and_the_reason_flags_only_matches(team):
    team.method(
        "rules.txt",
        """rule "reuse" priority 20 when sim(relation_type, "CREATE_API") > 0.4
        and similar(decision_trace, "EXISTING_CAPABILITY", 0.55) then flag("Seen") end""",
    )
    team.invoke("developer", "ProposeAPI", "send_invoice", description="Email an invoice")
    moves = [("ProposeAPI", "a", "Send invoices by email"), ("ProposeAPI", "b", "Resize photos")]
    moves += [("RecordDecision", "c", "Send invoices by email")]
    assert [team.invoke("developer", *move, description="x")["outcome"] for move in moves] == ["FLAG", "PASS", "PASS"]


def test_fuzzed_rules_either_run_or_are_refused_by_position():
    sound = re.findall(
        r"\S+",
        """concept C = [ "a" , "b" ] rule "r" priority 2 when not ( role == "x" or confidence < 0.5 ) and
        sim ( summary , C ) > params.size or valid_until >= "2026-12-01" and linked ( "A-b->C" ) or
        similar ( role , EXISTING_CAPABILITY , 0.5 ) then flag ( "m" ) notify ( "n" ) end""",
    )
    pieces = [*sound, "contains", "true", "-1", "9" * 400, '""', '"', "\\", "\x00", "é", "#", "\n", "reject", "today"]
    chance = random.Random(8)
    ran = refused = 0
    for _ in range(4000):
        words = list(sound)
        for _ in range(chance.randint(1, 2)):
            place = chance.randrange(len(words))
            words[place : place + chance.randint(0, 2)] = chance.choices(pieces, k=chance.randint(0, 2))
        try:
            rules = parse_rules(" ".join(words), "rules.txt")
        except RunatlasError as error:
            assert re.fullmatch(r"rules\.txt:\d+:\d+: .+", str(error))
            refused += 1
        else:
            assert all(verb in ("flag", "notify", "reject") for verb, _ in remarks(rules, FACTS))
            ran += 1
    assert min(ran, refused) > 200
