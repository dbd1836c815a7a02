"""The sessions behind a target, and what each of them spent on it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from runatlas.analysis.shares import Share
from runatlas.analysis.spend import Spend, total
from runatlas.analysis.summary import SessionSummary
from runatlas.analysis.threads import Thread, threads_of
from runatlas.errors import RunatlasError
from runatlas.pipeline.blame.targets import Target, find_target
from runatlas.pipeline.sessions import Sessions
from runatlas.pipeline.summaries import load_summaries


class Part(NamedTuple):
    """One session's part in the work."""

    session: SessionSummary
    shares: Sequence[Share]
    """For a pull request, what it did on that branch. Otherwise, all that it did."""

    @property
    def spend(self) -> Spend:
        """What these shares cost."""
        return total(share.spend for share in self.shares)

    @property
    def active_ms(self) -> int | None:
        """How long the session was at work on them. None if it has no times on record."""
        if self.session.elapsed_ms is None:
            return None
        return sum(share.active_ms for share in self.shares)

    @property
    def start_ms(self) -> int:
        """When they began, from the session's start."""
        return min(share.start_ms for share in self.shares)

    @property
    def is_split(self) -> bool:
        """Whether the session also spent something on other work."""
        return self.spend.responses != self.session.spend.responses


class Work(NamedTuple):
    """What lies behind a target."""

    target: Target
    parts: list[Part]
    """Oldest first."""
    threads: list[Thread]
    """Those that have the commit or the pull request."""
    in_other_repos: int
    """Sessions that are left out, since the path that they changed is another repo's."""

    @property
    def spend(self) -> Spend:
        """What all parts cost."""
        return total(part.spend for part in self.parts)

    @property
    def active_ms(self) -> int | None:
        """Of the parts that have times, added up. None if none has."""
        known = [part.active_ms for part in self.parts if part.active_ms is not None]
        return sum(known) if known else None

    @property
    def elapsed_ms(self) -> int | None:
        """From the first record to the last. None if no session is dated, or none has times."""
        if self.active_ms is None:
            return None
        moments = [
            part.session.start_epoch_ms + t_ms
            for part in self.parts
            if part.session.start_epoch_ms is not None
            for share in part.shares
            for t_ms in (share.start_ms, share.end_ms)
        ]
        if not moments:
            return None
        return max(moments) - min(moments)


class Archive:
    """The sessions in which targets are looked up."""

    def __init__(self, sessions: Sessions) -> None:
        if sessions.view.level == "structure":
            raise RunatlasError("the level structure holds no path, commit or pull request; use the level labels.")
        self._sessions = sessions
        self._summaries = [summary for summary in load_summaries(sessions) if summary.agents]

    def work_behind(self, typed: str) -> Work:
        """The work behind a path, a commit or a pull request, as a person typed it."""
        target = find_target(typed, self._summaries, Path.cwd(), self._sessions.settings.repository)
        holders = [summary for summary in self._summaries if target.is_in(summary)]
        if target.kind == "path":
            ours = self._without_other_repos(holders)
            return Work(target, [Part(s, s.shares) for s in ours], [], len(holders) - len(ours))
        threads = [
            thread
            for thread in threads_of(self._summaries)
            if any(target.is_named_by(made.reference) for made in (*thread.commits, *thread.pull_requests))
        ]
        if target.kind == "commit":
            return Work(target, [Part(s, s.shares) for s in holders], threads, 0)
        return Work(target, _parts_of_pull_request(target, threads, holders), threads, 0)

    def _without_other_repos(self, summaries: Sequence[SessionSummary]) -> list[SessionSummary]:
        """If this repo has the path, it is the one that is meant. A copy of a session is known by its repo's name."""
        ours = [summary for summary in summaries if self._sessions.with_pages[summary.id].is_this_repos]
        names = {self._sessions.settings.repository.name, *(summary.repo for summary in ours)}
        if not any(summary.repo in names for summary in summaries):
            return list(summaries)
        return [summary for summary in summaries if summary.repo in names or summary.repo is None]


def _parts_of_pull_request(target: Target, threads: Sequence[Thread], holders: Sequence[SessionSummary]) -> list[Part]:
    """Its threads' members. A lone session on the default branch is in no thread, and counts all the same."""
    members = [member for thread in threads for member in thread.members]
    sessions = {session.id: session for session in (*(member.session for member in members), *holders)}
    shares: dict[str, list[Share]] = defaultdict(list)
    for member in members:
        shares[member.session.id].append(member.share)
    for session in holders:
        if session.id not in shares:
            shares[session.id] = [share for share in session.shares if any(map(target.is_named_by, share.references))]
    parts = [Part(session, shares[session.id]) for session in sessions.values()]
    return sorted(parts, key=lambda part: (part.session.start_epoch_ms or 0) + part.start_ms)
