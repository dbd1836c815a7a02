from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from runatlas.analysis.clock import Clock
from runatlas.analysis.critical_path import went_before
from runatlas.analysis.findings import session_findings
from runatlas.analysis.layers import find_layers
from runatlas.analysis.run import analyse_run
from runatlas.analysis.session import SessionReport
from runatlas.model import Agent, Edge, Run, Span, Trace, Turn
from runatlas.privacy.gate import gate
from tests.running import report_of
from tests.transcripts import Session, family, workflow


def path(report):
    return [(s.agent_id, s.kind, s.start_ms / 1000, s.end_ms / 1000) for s in report.path]


def test_the_path_runs_through_nested_agents_and_names_the_wait_for_a_person(tmp_path):
    report = report_of(family(), tmp_path)
    assert path(report) == [
        ("main", "work", 0, 2),
        ("a1", "work", 2, 4),
        ("a3", "work", 4, 14),
        ("a1", "wait", 14, 15),
        ("a1", "work", 15, 17),
        ("main", "wait", 17, 18),
        ("main", "work", 18, 20),
        ("main", "person", 20, 620),
        ("main", "work", 620, 621),
    ]
    assert (report.elapsed_ms, report.active_ms, report.peak) == (621_000, 19_000, 2)


def test_the_path_runs_through_the_background_agent_that_woke_main(tmp_path):
    main = Session().main.prompt(0)
    main.spawn(1, "a1", background=True).reply(5)
    main.spawn(2, "a2", background=True).reply(30)
    main.reply(3).notify(30, "a2", "call_a2", queued=False).reply(32)
    assert path(report_of(main.session, tmp_path)) == [
        ("main", "work", 0, 2),
        ("a2", "work", 2, 30),
        ("main", "work", 30, 32),
    ]


def test_a_sibling_that_is_still_at_work_is_no_predecessor(tmp_path):
    session = Session()
    session.main.prompt(0)
    session.launch(1).reply(1)
    session.step("b1", 2, 10)
    session.step("b2", 3, 20)
    assert [agent_id for agent_id, kind, _, _ in path(report_of(session, tmp_path)) if kind == "work"] == ["main", "b2"]


def test_a_question_to_the_user_is_waiting_for_a_person(tmp_path):
    main = Session().main.prompt(0).call(1, "AskUserQuestion", "c").result(61, "c").reply(62)
    assert report_of(main.session, tmp_path).path_ms("person") == 60_000


def test_findings_answer_the_first_questions(tmp_path):
    assert [finding.sentence for finding in session_findings(report_of(family(), tmp_path))] == [
        "1 of 3 never reported back: Scout fell silent; its last call was Bash.",
        "main finished without hearing from Scout.",
        "The chain API → Tests set 14.0 s of the 19.0 s of active time.",
        "API › Tests spent $2.50 of $2.51.",
    ]


def test_a_step_that_went_ahead_is_named_but_not_while_the_run_is_live(tmp_path):
    sentences = [finding.sentence for finding in session_findings(report_of(workflow(), tmp_path))]
    assert sentences[1] == "merge went ahead without hearing from 1 of the 3 agents in Layer 2."
    live = report_of(workflow(), tmp_path, live=True)
    assert live.statuses["b3"] == "running"
    assert not any(finding.is_trouble for finding in session_findings(live))


def test_the_analysis_is_the_same_at_every_level(tmp_path):
    def analysis(level):
        report = report_of(workflow(), tmp_path, level)
        return report.path, report.costs.total, report.statuses, [len(layer.agents) for layer in report.runs[0].layers]

    assert analysis("structure") == analysis("labels") == analysis("full")


def test_a_long_gap_is_cut_and_the_clock_still_runs_both_ways():
    clock = Clock.cutting([(0, 10_000), (600_000, 610_000)], 0, 610_000)
    assert clock.cuts == ((10_000, 600_000),)
    assert [round(clock.percent(t)) for t in (0, 10_000, 600_000, 610_000)] == [0, 49, 51, 100]
    assert round(clock.moment(clock.percent(605_000))) == 605_000


MOMENTS = st.integers(0, 20).map(lambda n: n * 250)
INTERVALS = st.tuples(MOMENTS, MOMENTS).map(sorted)


@st.composite
def traces(draw):
    agents, edges, turns, spans = [], [], [], []
    for number in range(draw(st.integers(1, 7))):
        agent_id, own = f"a{number}" if number else "main", draw(st.lists(INTERVALS, min_size=1, max_size=3))
        start, end = min(own)[0], max(end for _, end in own)
        run_id = draw(st.sampled_from([None, "wf_1"])) if number else None
        if number and (parent := draw(st.sampled_from([None, *agents]))):
            edges.append(Edge("spawn", parent.id, agent_id, "tool_use", start))
        agents.append(Agent(agent_id, agent_id, "task" if number else "main", start, end, run_id=run_id))
        turns += [Turn(agent_id, draw(st.sampled_from(["person", "result"])), *interval) for interval in own]
        spans += [
            Span(agent_id, draw(st.sampled_from(["wait", "ask", "tool"])), *i)
            for i in draw(st.lists(INTERVALS, max_size=2))
        ]
    return Trace(
        "s", "claude-code", 10**12, agents=tuple(agents), edges=tuple(edges), turns=tuple(turns), spans=tuple(spans)
    )


@settings(max_examples=400)
@given(traces())
def test_the_paths_sections_tile_the_elapsed_time(trace):
    report = SessionReport(gate(trace, "structure"), False, {})
    edges = [0, *(t for section in report.path for t in (section.start_ms, section.end_ms)), trace.end_ms]
    assert edges[::2] == edges[1::2]
    for section in report.path:
        assert section.start_ms < section.end_ms
        if section.kind == "work":
            assert any(
                start <= section.start_ms and section.end_ms <= end
                for start, end in report.activities[section.agent_id].work
            )
        if section.kind == "person":
            assert not any(max(start, section.start_ms) < min(end, section.end_ms) for start, end in report.work)


STEPS = st.lists(INTERVALS, min_size=1, max_size=9).map(
    lambda times: [Agent(f"b{n}", f"b{n}", "task", start, end) for n, (start, end) in enumerate(times)]
)


@settings(max_examples=200)
@given(STEPS, st.randoms())
def test_an_agent_opens_a_layer_just_when_the_one_before_has_all_but_ended(agents, random):
    topology, layers = find_layers(agents)
    assert find_layers(random.sample(agents, len(agents))) == ("inferred", layers) == (topology, layers)
    assert sorted(agent.id for layer in layers for agent in layer.agents) == sorted(agent.id for agent in agents)
    for earlier, later in pairwise(layers):
        assert later.agents[0].start_ms >= max(agent.end_ms for agent in earlier.agents) - 500
    for layer in layers:
        for index, agent in enumerate(layer.agents[1:], 1):
            assert agent.start_ms < max(other.end_ms for other in layer.agents[:index]) - 500


@settings(max_examples=200)
@given(STEPS)
def test_a_runs_path_ends_last_and_goes_back_through_what_finished_last(agents):
    run = analyse_run(Run("wf_1"), agents)
    layer_of = {agent.id: number for number, layer in enumerate(run.layers) for agent in layer.agents}

    def ends_before(later):
        earlier = (a for a in agents if layer_of[a.id] < layer_of[later.id] and a.end_ms <= later.end_ms)
        return [a.end_ms for a in earlier if went_before(a.start_ms, a.end_ms, later.start_ms)]

    assert run.critical_path[-1].end_ms == max(agent.end_ms for agent in agents)
    assert not ends_before(run.critical_path[0])
    for earlier, later in pairwise(run.critical_path):
        assert earlier.end_ms == max(ends_before(later))


def test_groups_outrank_phases_and_phases_outrank_times():
    agents = [Agent("a", "a", "task", 0, 9, phase=2), Agent("b", "b", "task", 0, 9, phase=1), Agent("c", "c", "task")]

    def layers(*arguments):
        topology, found = find_layers(agents, *arguments)
        return topology, [(layer.name, [agent.id for agent in layer.agents]) for layer in found]

    assert layers(["Map", "Sum"]) == ("phases", [("Map", ["b"]), ("Sum", ["a"]), ("In no phase", ["c"])])
    assert layers(["Map", "Sum"], {"Mine": ["c", "a"]}) == ("manual", [("Mine", ["a", "c"]), ("In no group", ["b"])])
