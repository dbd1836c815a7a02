"""Reads the files of one session into a Trace: files first, then who is who, then the records."""

from collections.abc import Iterator
from typing import Any

from runatlas.model import MAIN, Reference, ReportedCost, Run, Trace, is_folder_name
from runatlas.model.files import SessionFiles
from runatlas.model.values import count, folder_name, one_line
from runatlas.readers.checkpoints import Checkpoints, read_on
from runatlas.readers.claude_code.agents import AgentRecords
from runatlas.readers.claude_code.cast import assemble_cast
from runatlas.readers.claude_code.labels import unless_quoted
from runatlas.readers.claude_code.layout import agent_id_of, role_of, run_id_of
from runatlas.readers.claude_code.records import SIDECARS, Sidecar
from runatlas.readers.claude_code.transcript import Transcripts
from runatlas.readers.claude_code.workflows import read_workflows


def read_session(session: SessionFiles, checkpoints: Checkpoints | None = None) -> Trace:
    """A session whose files hold no message has no agents."""
    transcripts, sidecars = _read_files(session, checkpoints)
    workflows = read_workflows(session.files, transcripts.log)
    cast = assemble_cast(transcripts, sidecars, workflows)
    records = AgentRecords(transcripts, cast, workflows)
    newest_first = dict.fromkeys(reversed(transcripts.branches or [transcripts.agent_branch or ""]))
    branches = [name for name in map(one_line, newest_first) if name and name != "HEAD"]
    forked_from = transcripts.forked_from if is_folder_name(transcripts.forked_from or "") else None
    pull_requests = (Reference("pr", url, MAIN) for url in map(one_line, transcripts.pull_requests) if url)
    return Trace(
        id=session.session_id,
        harness="claude-code",
        start_epoch_ms=records.start_epoch_ms,
        opened_epoch_ms=transcripts.opened_ms,
        title=one_line(unless_quoted(transcripts.custom_title, cast.threads[MAIN].prompt) or transcripts.ai_title),
        cwd=one_line(transcripts.cwd, 4096),
        repo=folder_name(transcripts.cwd),
        branch=branches[0] if branches else None,
        earlier_branches=tuple(branches[1:]),
        forked_from=forked_from,
        fork_source="fork_marker" if forked_from else None,
        agents=tuple(records.agents()),
        edges=tuple(records.edges()),
        spans=tuple(records.spans()),
        turns=tuple(records.turns()),
        todos=tuple(records.todos()),
        usage=tuple(records.usage()),
        reported=tuple(_reported_costs(transcripts.cost_state[0], records.relative(transcripts.cost_state[1]))),
        compactions=tuple(records.compactions()),
        runs=tuple(
            Run(run_id, cast.launchers.get(run_id), workflow.name, workflow.summary, tuple(workflow.phases))
            for run_id, workflow in sorted(workflows.items())
        ),
        references=tuple({ref.value: ref for ref in (*pull_requests, *records.references())}.values()),
        notices=transcripts.log.notices(),
    )


def _read_files(
    session: SessionFiles, checkpoints: Checkpoints | None
) -> tuple[Transcripts, dict[str, tuple[Sidecar, str | None]]]:
    transcripts = Transcripts(session.session_id)
    sidecars = {}
    for file in session.files:
        role = role_of(file.basename)
        if role in ("main", "agent"):
            read = Transcripts.read_main if role == "main" else Transcripts.read_agent
            transcripts.absorb(read_on(file, checkpoints, Transcripts(session.session_id), read))
        elif role == "model_calls":
            transcripts.read_model_calls(file)
        elif role == "sidecar" and (sidecar := SIDECARS.document(file, transcripts.log)):
            sidecars[one_line(agent_id_of(file)) or "unnamed"] = (sidecar, run_id_of(file))
    return transcripts, sidecars


def _reported_costs(by_model: dict[str, Any], t_ms: int | None) -> Iterator[ReportedCost]:
    for model, row in sorted(by_model.items()):
        cost_usd = row.get("costUSD") if isinstance(row, dict) else None
        if not isinstance(cost_usd, int | float) or not 0 <= cost_usd < 1e9:
            continue
        for_an_hour = count(row.get("cacheCreationEphemeral1hInputTokens"))
        written = max(count(row.get("cacheCreationInputTokens")), for_an_hour)
        fresh, output, read = (count(row.get(key)) for key in ("inputTokens", "outputTokens", "cacheReadInputTokens"))
        counts = (fresh, output, read, written - for_an_hour, for_an_hour)
        yield ReportedCost(one_line(model) or "unknown", float(cost_usd), counts, t_ms)
