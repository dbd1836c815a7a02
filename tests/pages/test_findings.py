"""A finding claims no more than the records show."""

from msgspec.structs import replace

from runatlas.analysis.findings import session_findings
from runatlas.analysis.session import SessionReport
from runatlas.model import Edge
from runatlas.privacy.gate import gate
from tests.pages.sessions import crowd
from tests.running import trace_of
from tests.transcripts import Session, family


def sentences(trace):
    return [finding.sentence for finding in session_findings(SessionReport(gate(trace, "labels"), False, {}))]


def test_a_parent_that_got_a_message_did_hear_from_its_child(tmp_path):
    silent = trace_of(family(), tmp_path)
    assert "main finished without hearing from Scout." in sentences(silent)
    spoken = sentences(replace(silent, edges=(*silent.edges, Edge("message", "a2", "main", "message", 3000))))
    assert spoken[0] == "1 of 3 never reported back: Scout fell silent after sending 1 message; its last call was Bash."
    assert "main finished without hearing from Scout." not in spoken


def test_the_dearest_agent_is_named_with_the_tokens_that_have_no_price(tmp_path):
    session = Session()
    session.main.prompt(0).spawn(1, "a1", "Scout").reply(2)
    session.main.hear(3, "a1").reply(4, model="a-model-of-tomorrow")
    assert sentences(trace_of(session, tmp_path))[-1].endswith(" of ≥$0.0031. 110 tokens have no price.")


def test_agents_that_were_lost_alike_are_counted_once(tmp_path):
    assert sentences(trace_of(crowd(), tmp_path))[0] == (
        "33 of 108 never reported back: audit:module-1, audit:module-2, audit:module-3, and 30 more "
        "(all left no result)."
    )
