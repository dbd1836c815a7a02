"""A whole reader, for a harness that does not exist. It writes one JSON object for each thing that happens."""

import msgspec

from runatlas.model import MAIN, Usage, response_key
from runatlas.model.files import SessionFiles
from runatlas.readers import events
from runatlas.readers.builder.edits import new_file
from runatlas.readers.builder.log import AgentLog
from runatlas.readers.drafts import AgentDraft, SessionDraft
from runatlas.readers.jsonl import NoticeLog
from runatlas.readers.jsonl import Reader as LineReader
from runatlas.readers.protocol import Reader

ACTIONS = {"sh": "shell", "save": "edit"}


class Line(msgspec.Struct):
    kind: str = ""
    id: str = ""
    at: int = 0
    text: str = ""
    tool: str = ""
    ok: bool = True
    saved: dict[str, str] = {}
    model: str = ""
    tokens: tuple[int, int] = (0, 0)


LINES = LineReader(Line)


class ToyReader(Reader):
    name = "toy"
    endings = (".toy",)
    built_in_tools = tuple(ACTIONS)

    def claim(self, files):
        named = (msgspec.structs.replace(file, name=file.basename) for file in files)
        return [SessionFiles(file.name.removesuffix(".toy"), self.name, (file,)) for file in named]

    def read(self, session, options):
        log = AgentLog.new(session.session_id, MAIN, options.keeps_words)
        notices = NoticeLog()
        cwd = None
        for line in LINES.records(session.files[0], notices):
            if line.kind == "folder":
                cwd = line.text
            for event in events_of(line):
                log.add(event)
        return SessionDraft(session.session_id, self.name, [AgentDraft(log, "main")], cwd, notices=notices.notices())


def events_of(line):
    if line.kind == "ask":
        yield events.TurnStarted(line.at, "person", line.text)
        yield events.Said(line.id, "prompt", line.at, line.text)
    elif line.kind == "call":
        yield events.Responded(line.at)
        yield events.CallStarted(line.id, line.at, line.tool, ACTIONS.get(line.tool, "other"), line.text)
    elif line.kind == "result":
        edits = tuple(new_file(path, content) for path, content in line.saved.items())
        yield events.CallEnded(line.id, line.at, "ok" if line.ok else "failed", line.text, edits)
    elif line.kind == "answer":
        yield events.Responded(line.at)
        yield events.Said(line.id, "reply", line.at, line.text)
        yield Usage(MAIN, response_key(line.id), line.model, t_ms=line.at, input=line.tokens[0], output=line.tokens[1])
        yield events.TurnEnded(line.at, "done", "final_answer", line.text)
