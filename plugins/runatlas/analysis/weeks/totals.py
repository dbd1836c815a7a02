"""Adds the sessions' parts up into weeks."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from runatlas.analysis.spend import Spend, total
from runatlas.analysis.summary import SessionSummary
from runatlas.analysis.weeks.calendar import week_name
from runatlas.analysis.weeks.parts import WeekPart
from runatlas.analysis.weeks.tally import Step, Subject, Tally, weight
from runatlas.analysis.wording import short_hash


@dataclass
class Week:
    """What all sessions did in one week. With only its number, it is a week in which nothing happened."""

    number: int
    spend: Spend = field(default_factory=Spend)
    active_ms: int = 0
    """Each session's, added up: two sessions at once count twice."""
    samples: int = 0
    """How many of its sessions are mock data."""
    sessions: dict[str, tuple[SessionSummary, WeekPart]] = field(default_factory=dict)
    """By id, with only their spend and time. Warm-ups have no page and are left out, but count in `spend`."""
    commits: dict[str, Step] = field(default_factory=dict)
    pull_requests: dict[str, Step] = field(default_factory=dict)
    """Like the commits, each once, however many sessions name it."""
    _tallies: dict[tuple[Subject, str], Tally] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Such as `2026-W06`."""
        return week_name(self.number)

    def add(self, session: SessionSummary, part: WeekPart) -> None:
        """Add one session's part, in place."""
        self.spend.add(part.spend)
        self.active_ms += part.active_ms
        self.samples += session.sample
        if session.agents:
            self.sessions[session.id] = (session, WeekPart(part.week, part.spend, part.active_ms))
        for step in part.commits:
            self.commits.setdefault(short_hash(step.name), step)
        for step in part.pull_requests:
            self.pull_requests.setdefault(step.name, step)
        for tally in part.tallies:
            key = (tally.subject, tally.name)
            self._tallies.setdefault(key, Tally(*key)).add(tally)

    def tally(self, subject: Subject, name: str) -> Tally:
        """The tally of one name, which may count nothing."""
        return self._tallies.get((subject, name)) or Tally(subject, name)

    def tallies(self, subject: Subject) -> list[Tally]:
        """Those that count something: the dearest first, then the most frequent."""
        found = [tally for tally in self._tallies.values() if tally.subject == subject and tally.count]
        return sorted(found, key=lambda tally: (-tally.spend.usd, -tally.count, tally.name))

    def count(self, subject: Subject) -> int:
        """How many there were, of all names."""
        return sum(tally.count for tally in self.tallies(subject))

    def top_step(self, subject: Subject) -> Step | None:
        """The dearest or the longest, of all names."""
        return max((step for tally in self.tallies(subject) for step in tally.steps), key=weight, default=None)

    @property
    def missed(self) -> Spend:
        """What cache misses cost, with the tokens that were lost as its input."""
        if self.spend.is_unknown:
            return Spend(missing=self.spend.missing)
        return total(tally.spend for tally in self.tallies("miss"))


def weeks_of(summaries: Iterable[SessionSummary]) -> list[Week]:
    """The weeks in which anything is on record, oldest first."""
    weeks: dict[int, Week] = {}
    for session in summaries:
        for part in session.weeks:
            if part.week not in weeks:
                weeks[part.week] = Week(part.week)
            weeks[part.week].add(session, part)
    return [weeks[number] for number in sorted(weeks)]


def week_before(week: Week, weeks: Iterable[Week]) -> Week:
    """The calendar's week before, even if nothing happened in it."""
    return next((other for other in weeks if other.number == week.number - 1), Week(week.number - 1))
