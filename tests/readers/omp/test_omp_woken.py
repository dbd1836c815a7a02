import pytest

from runatlas.model.merge import merge
from tests.readers.omp.builder import call, entry, header, incoming, prompt, read, reply, write

ERROR = [reply(3, "error")]
GIVING_UP = call(3, "yield", {"result": {"error": "No access."}}, {"status": "aborted", "error": "No access."})
RELAYED = entry(
    202, "custom_message", customType="irc:incoming", details={"from": "0-A", "message": "Noted.", "wakeRelay": True}
)


def woken(folder, failure, answer, heard=()):
    write(folder, "", header(), prompt(0), reply(1), *heard)
    write(folder, "0-A", header(2), prompt(2), *failure, incoming(200, "Main", "All stop."), *answer)
    return read(folder)


@pytest.mark.parametrize("failure", [ERROR, GIVING_UP])
@pytest.mark.parametrize("heard", [(), (RELAYED,)])
def test_a_failed_agent_that_is_woken_and_says_a_line_has_still_failed(tmp_path, failure, heard):
    trace = woken(tmp_path, failure, [reply(201, content=[{"type": "text", "text": "Noted."}])], heard)
    assert trace.agents[1].outcome == "failed"
    assert merge(trace, trace).agents[1].outcome == "failed"


def test_a_new_result_changes_a_recorded_outcome(tmp_path):
    trace = woken(tmp_path, ERROR, call(201, "yield", {"result": {"data": "Fixed."}}, {"status": "success"}))
    assert (trace.agents[1].outcome, trace.agents[1].outcome_source) == ("done", "yield")
