"""Reads workflow runs: the journal says who started and who returned, and the run record adds names and times."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from runatlas.model import Evidence, Outcome
from runatlas.model.files import SourceFile
from runatlas.model.values import epoch_ms, one_line
from runatlas.readers.claude_code.layout import role_of, run_id_of
from runatlas.readers.claude_code.records import JOURNALS, RUN_RECORDS, RunProgress, RunRecord
from runatlas.readers.jsonl import NoticeLog

_STATES: dict[str | None, Outcome] = {"done": "done", "error": "failed"}


@dataclass
class Step:
    """What a run says about one of its agents."""

    label: str | None = None
    phase: str | None = None
    model: str | None = None
    start_ms: int | None = None
    end_ms: int | None = None
    outcome: Outcome | None = None
    source: Evidence | None = None
    prompt: str | None = None
    result: str | None = None


@dataclass
class Workflow:
    name: str | None = None
    summary: str | None = None
    phases: list[str] = field(default_factory=list)
    steps: dict[str, Step] = field(default_factory=dict)

    def phase_number(self, title: str | None) -> int | None:
        if title is None:
            return None
        if title not in self.phases:
            self.phases.append(title)
        return self.phases.index(title) + 1


def read_workflows(files: Iterable[SourceFile], log: NoticeLog) -> dict[str, Workflow]:
    workflows: dict[str, Workflow] = {}
    records: list[tuple[str, RunRecord]] = []
    journals_read: set[str] = set()
    for file in files:
        role = role_of(file.basename)
        if role == "run_record":
            if record := RUN_RECORDS.document(file, log):
                records.append((file.basename.removesuffix(".json"), record))
        elif run_id := run_id_of(file):
            workflow = workflows.setdefault(run_id, Workflow())
            if role == "journal" and run_id not in journals_read:
                journals_read.add(run_id)
                _read_journal(workflow, file, log)
    for run_id, record in records:
        _read_run_record(workflows.setdefault(run_id, Workflow()), record)
    for workflow in workflows.values():
        for step in workflow.steps.values():
            workflow.phase_number(step.phase)
    return workflows


def _read_journal(workflow: Workflow, file: SourceFile, log: NoticeLog) -> None:
    started_last: dict[str | None, str] = {}
    for row in JOURNALS.records(file, log):
        # A `failed` row may name only the key.
        agent_id = one_line(row.agent_id) or (started_last.get(row.key) if row.type != "started" else None)
        if agent_id is None or row.type not in ("started", "result", "failed"):
            continue
        step = workflow.steps.setdefault(agent_id, Step())
        if row.type == "started":
            # A resumed run starts an interrupted agent again under its old id.
            started_last[row.key] = agent_id
            step.label, step.phase, step.outcome = one_line(row.label), one_line(row.phase), None
        else:
            step.outcome, step.source = "done" if row.type == "result" else "failed", "journal"
            if row.result is not None:
                step.result = row.result if isinstance(row.result, str) else json.dumps(row.result, ensure_ascii=False)


def _read_run_record(workflow: Workflow, record: RunRecord) -> None:
    workflow.name, workflow.summary = one_line(record.workflow_name), one_line(record.summary)
    progress = record.workflow_progress or []
    for phase in [*(record.phases or ()), *(row for row in progress if row.type == "workflow_phase")]:
        workflow.phase_number(one_line(phase.title if isinstance(phase, RunProgress) else phase))
    for row in progress:
        if row.type != "workflow_agent" or not (agent_id := one_line(row.agent_id)):
            continue
        step = workflow.steps.setdefault(agent_id, Step())
        step.label, step.phase = step.label or one_line(row.label), step.phase or one_line(row.phase_title)
        step.model, step.prompt, step.result = (
            one_line(row.model),
            row.prompt_preview,
            step.result or row.result_preview,
        )
        if step.outcome is None and row.state in _STATES:
            step.outcome, step.source = _STATES[row.state], "run_record"
        # A cached step carries the time at which its result was reused.
        if not row.cached and (start_ms := epoch_ms(row.started_at)):
            step.start_ms = start_ms
            step.end_ms = None if row.duration_ms is None else epoch_ms(start_ms + max(row.duration_ms, 0))
