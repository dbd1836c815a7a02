import pytest
from msgspec.structs import replace

from runatlas.analysis.findings import run_findings, session_findings
from runatlas.analysis.session import SessionReport
from runatlas.analysis.stalls import Stall, stalls
from runatlas.analysis.status import is_live
from runatlas.draw.timeline import session_timeline
from runatlas.model import MAIN, step_id
from runatlas.model.merge_calls import merge_spans
from runatlas.privacy.gate import gate
from runatlas.readers import discovery
from runatlas.readers.events import CallEnded, CallProgressed, CallStarted, Progressed, TurnEnded
from tests.corpora import TEAM
from tests.readers.builder.logs import T0, trace_of
from tests.running import report_of
from tests.transcripts import RUN, Session

MINUTE = 60_000
HOUR = 60 * MINUTE


def long_call(minutes, signs=(), ran_ms=None):
    progress = (CallProgressed("c", T0 + minute * MINUTE) for minute in signs)
    ended = CallEnded("c", T0 + minutes * MINUTE, "ok", ran_ms=ran_ms)
    return trace_of(CallStarted("c", T0, "sh", "shell"), *progress, ended)


@pytest.mark.parametrize(
    ("minutes", "signs", "ran_ms", "silences"),
    [
        (15, (), None, []),
        (16, (), None, [(0, 16)]),
        (60, (15, 30, 45), None, []),
        (60, (5, 10, 50), None, [(10, 50)]),
        (60, (40, 20), None, [(0, 20), (20, 40), (40, 60)]),
        (60, (), 20 * MINUTE, [(0, 40)]),
        (60, (), 1e300, []),
    ],
)
def test_a_silence_of_over_15_minutes_is_a_stall_at_every_level(minutes, signs, ran_ms, silences):
    trace = gate(long_call(minutes, signs, ran_ms), "structure")
    assert stalls(trace) == [Stall(MAIN, step_id("s", "c"), start * MINUTE, end * MINUTE) for start, end in silences]
    assert SessionReport(trace, False, {}).active_ms == (minutes - sum(b - a for a, b in silences)) * MINUTE


def test_a_reading_without_signs_of_life_takes_none_away():
    assert merge_spans(long_call(30, [15]).spans, long_call(30).spans)[0].alive_ms == ((15 * MINUTE, 15 * MINUTE),)


def test_a_call_without_a_result_stalls_until_it_is_interrupted():
    trace = trace_of(CallStarted("c", T0 + 5, "sh", "shell"), Progressed(T0 + HOUR), TurnEnded())
    assert [(stall.start_ms, stall.end_ms) for stall in stalls(trace)] == [(5, HOUR)]
    assert stalls(replace(trace, spans=(replace(trace.spans[0], kind="wait"),))) == []


def test_progress_records_and_running_times_are_read(tmp_path):
    main = Session().main.prompt(0).call(0, "Bash", "c")
    main.add("progress", 3000, parentToolUseID="c", data={"type": "bash_progress", "elapsedTimeSeconds": 1000})
    main.result(3000, "c").call(3000, "WebFetch", "d").result(6000, "d", durationMs=500_000).reply(6000)
    assert report_of(main.session, tmp_path).active_ms == 1_500_000


def test_a_childs_stall_is_no_work_for_its_parent_and_shows_everywhere(tmp_path):
    main = Session().main.prompt(0)
    main.spawn(1, "a1").call(10, "Edit", "e").result(7210, "e").reply(7220)
    main.hear(7220, "a1").reply(7230)
    report = report_of(main.session, tmp_path)
    assert (report.active_ms, report.path_ms("stall"), report.speedup) == (30_000, 2 * HOUR, 1)
    assert "ra-stall" in session_timeline(report).rows[1].bar
    assert session_findings(report)[0].label == ("inferred", "stall")


def test_a_stall_does_not_count_in_a_runs_speed_up(tmp_path):
    session = Session()
    session.main.prompt(0)
    session.launch(1).reply(1)
    session.step("b1", 2, 12)
    session.agent("b2", run=RUN).prompt(2).call(12, "Edit", "e").result(7212, "e")
    assert report_of(session, tmp_path).runs[0].speedup == 2


def test_no_call_of_the_team_that_stayed_open_for_an_hour_is_active_time(shared):
    long_calls = 0
    for trace in discovery.read(shared / TEAM):
        report = SessionReport(gate(trace, "labels"), False, {})
        for span in report.trace.spans:
            if span.end_ms and span.end_ms - span.start_ms > HOUR and span.kind == "tool":
                long_calls += 1
                worked = (min(end, span.end_ms) - max(start, span.start_ms) for start, end in report.work)
                assert sum(ms for ms in worked if ms > 0) < MINUTE
        if trace.id.startswith("1e0816ef"):
            assert report.active_ms < 2 * HOUR
    assert long_calls == 6


def test_a_record_in_the_future_keeps_nobody_running():
    assert [is_live(T0 + ahead, T0, 10) for ahead in (-HOUR, -MINUTE, MINUTE, HOUR)] == [False, True, True, False]


def test_a_subagent_that_hardly_mattered_is_not_said_to_set_the_time(tmp_path):
    main = Session().main.prompt(0)
    main.spawn(1, "a1").reply(3)
    main.hear(3, "a1").reply(500)
    on_time = [f.sentence for f in session_findings(report_of(main.session, tmp_path)) if "active time" in f.sentence]
    assert len(on_time) == 1
    assert on_time[0].startswith("main itself set ")


def test_brief_agents_side_by_side_are_no_chain(tmp_path):
    session = Session()
    session.main.prompt(0)
    session.launch(0.1).reply(0.1)
    session.step("b1", 0.2, 0.5, phase="Try")
    session.step("b2", 0.25, 0.6, phase="Try")
    report = report_of(session, tmp_path)
    findings = [*session_findings(report), *run_findings(report, report.runs[0])]
    assert [agent.id for agent in report.runs[0].critical_path] == ["b2"]
    assert not any("→" in finding.sentence for finding in findings)


def test_a_branch_that_repeats_old_lines_does_not_start_with_its_origin(shared):
    traces = discovery.read(shared / "cases/branch-repeats-history/projects")
    assert [trace.end_ms for trace in traces if trace.id.startswith("059b7bfb")] == [8000]
