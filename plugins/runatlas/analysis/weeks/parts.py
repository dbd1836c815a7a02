"""Splits one session into what it did in each week. A request, a call or a stall is in the week in which it began."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct, field

from runatlas.analysis.activity import length
from runatlas.analysis.clock import Interval, union
from runatlas.analysis.diagnoses import Place
from runatlas.analysis.session import SessionReport
from runatlas.analysis.spend import Spend, total
from runatlas.analysis.tree import type_of
from runatlas.analysis.weeks.calendar import week_bounds, week_of
from runatlas.analysis.weeks.tally import Step, Subject, Tally
from runatlas.model import Agent

_UNKNOWN_TOOL = "unknown tool"


class WeekPart(Struct, omit_defaults=True, array_like=True):
    """What one session did in one week."""

    week: int
    spend: Spend = field(default_factory=Spend)
    active_ms: int = 0
    tallies: list[Tally] = []
    commits: list[Step] = []
    pull_requests: list[Step] = []


def week_parts(report: SessionReport) -> tuple[WeekPart, ...]:
    """A part for each week in which the session has a record. An undated session has none."""
    if report.trace.start_epoch_ms is None:
        return ()
    return _Splitter(report, report.trace.start_epoch_ms).split()


class _Splitter:
    def __init__(self, report: SessionReport, start_epoch_ms: int) -> None:
        self.report = report
        self.trace = report.trace
        self.start_epoch_ms = start_epoch_ms
        self.parts: dict[int, WeekPart] = {}
        self.tallies: dict[tuple[int, Subject, str], Tally] = {}
        self.calls = {span.id: span for span in self.trace.spans if span.id}
        # By agent, then by week.
        self.spends: dict[str, dict[int, Spend]] = defaultdict(lambda: defaultdict(Spend))

    def split(self) -> tuple[WeekPart, ...]:
        self._add_requests()
        self._add_misses()
        self._add_calls()
        self._add_stalls()
        self._add_results()
        self._add_agent_types()
        self._add_workflows()
        for week, active_ms in self._by_week(self.report.work).items():
            self._part(week).active_ms = active_ms
        for (week, _, _), tally in self.tallies.items():
            tally.trim()
            self._part(week).tallies.append(tally)
        return tuple(self.parts[week] for week in sorted(self.parts))

    def _add_requests(self) -> None:
        for usage, charge in self.report.costs.charges:
            self.spends[usage.agent_id][self._week(usage.t_ms)].add_response(usage, charge)
        for agent in self.report.costs.unmeasured:
            self.spends[agent.id][self._week(agent.start_ms)].missing += 1
        for by_week in self.spends.values():
            for week, spend in by_week.items():
                self._part(week).spend.add(spend)

    def _add_misses(self) -> None:
        for miss in self.report.diagnoses.cache_misses:
            tally = self._tally(self._week(miss.place.t_ms), "miss", miss.cause)
            tally.count += 1
            tally.observed += miss.label.provenance == "observed"
            tally.spend.add(Spend(usd=miss.cost_usd or 0, responses=1, input=miss.tokens))
            if miss.cost_usd is None:
                tally.spend.unpriced_tokens += miss.tokens
            tally.steps.append(self._step(miss.place, usd=miss.cost_usd))

    def _add_calls(self) -> None:
        for span in self.trace.spans:
            if span.kind == "advisor":
                continue
            outcomes: dict[Subject, bool] = {"failure": span.has_failed, "rejection": span.status == "rejected"}
            for subject, happened in outcomes.items():
                tally = self._tally(self._week(span.start_ms), subject, span.tool or _UNKNOWN_TOOL)
                tally.out_of += 1
                if happened:
                    tally.count += 1
                    tally.steps.append(self._step(self.report.diagnoses.places.of_call(span)))

    def _add_stalls(self) -> None:
        for stall in self.report.diagnoses.stalls:
            tally = self._tally(self._week(stall.place.t_ms), "stall", "")
            tally.count += 1
            tally.steps.append(self._step(stall.place, ms=stall.duration_ms, name=stall.tool or _UNKNOWN_TOOL))

    def _add_results(self) -> None:
        """One whose call is not on record has no time of its own, and goes with the session's start."""
        for made in self.trace.references:
            if made.kind not in ("commit", "pr"):
                continue
            call = self.calls.get(made.step_id or "")
            t_ms = call.start_ms if call else 0
            part = self._part(self._week(t_ms))
            steps = part.commits if made.kind == "commit" else part.pull_requests
            name = f"{made.value} {made.subject or ''}".strip()
            steps.append(Step(self.trace.id, self.start_epoch_ms + t_ms, made.agent_id, made.step_id, name=name))

    def _add_agent_types(self) -> None:
        for agent in self.trace.agents:
            for tally, week in self._add_group("agent type", type_of(agent), [agent]):
                tally.steps.append(self._group_step(agent, week, [agent], None))

    def _add_workflows(self) -> None:
        for run in self.report.runs:
            for tally, week in self._add_group("workflow", run.run.name or "unnamed", run.agents):
                tally.steps.append(self._group_step(run.agents[0], week, run.agents, run.run.id))

    def _add_group(self, subject: Subject, name: str, agents: list[Agent]) -> Iterator[tuple[Tally, int]]:
        """Counts the agents as one, in each week in which they worked. A loss is in the week of the last record."""
        found = [self.report.activities[agent.id] for agent in agents if agent.id in self.report.activities]
        worked_ms = self._by_week([work for activity in found for work in activity.work])
        weeks = {*worked_ms, *(week for agent in agents for week in self.spends[agent.id])}
        for agent in agents:
            if agent.kind == "task":
                week = self._week(agent.end_ms or agent.start_ms)
                weeks.add(week)
                tally = self._tally(week, subject, name)
                tally.out_of += 1
                tally.lost += agent.id in self.report.lost_ids
        for week in sorted(weeks):
            tally = self._tally(week, subject, name)
            tally.count += 1
            tally.ms += worked_ms.get(week, 0)
            tally.spend.add(self._spent(agents, week))
            yield tally, week

    def _group_step(self, first: Agent, week: int, agents: list[Agent], run_id: str | None) -> Step:
        epoch_ms = max(self.start_epoch_ms + (first.start_ms or 0), week_bounds(week)[0])
        return Step(self.trace.id, epoch_ms, first.id, run_id=run_id, usd=self._spent(agents, week).known_usd)

    def _spent(self, agents: list[Agent], week: int) -> Spend:
        return total(self.spends[agent.id][week] for agent in agents if week in self.spends[agent.id])

    def _by_week(self, work: list[Interval]) -> dict[int, int]:
        """How much of the work lies in each week.

        Only weeks with a record count, so that one wrong date cannot make thousands of them.
        """
        work = union((self.start_epoch_ms + start, self.start_epoch_ms + end) for start, end in work)
        weeks = {*self.parts, *(week_of(moment) for interval in work for moment in interval)}
        found = {}
        for week in weeks:
            first_ms, next_ms = week_bounds(week)
            inside = [(max(a, first_ms), min(b, next_ms)) for a, b in work if a < next_ms and b >= first_ms]
            if inside:
                found[week] = length(inside)
        return found

    def _step(self, place: Place, usd: float | None = None, ms: int | None = None, name: str = "") -> Step:
        epoch_ms = self.start_epoch_ms + (place.t_ms or 0)
        return Step(self.trace.id, epoch_ms, place.agent_id, place.call, place.turn, usd=usd, ms=ms, name=name)

    def _week(self, t_ms: int | None) -> int:
        return week_of(self.start_epoch_ms + (t_ms or 0))

    def _part(self, week: int) -> WeekPart:
        if week not in self.parts:
            self.parts[week] = WeekPart(week)
        return self.parts[week]

    def _tally(self, week: int, subject: Subject, name: str) -> Tally:
        key = (week, subject, name)
        if key not in self.tallies:
            self.tallies[key] = Tally(subject, name)
        return self.tallies[key]
