"""The same small session in the format of each reader: a prompt, a todo, a commit, an edit and a subagent."""

from collections.abc import Callable
from typing import NamedTuple

from tests.readers.codex import builder as codex
from tests.readers.gemini import builder as gemini
from tests.readers.omp import builder as omp
from tests.readers.opencode import builder as opencode
from tests.transcripts import Session


class Words(NamedTuple):
    """Each text of the session."""

    label: str = "Check the tax"
    path: str = "cart.py"
    subject: str = "Round down"
    prompt: str = "Why is the total wrong?"
    reply: str = "It was rounded twice."
    task: str = "See whether rates changed."
    result: str = "They did not."
    todo: str = "Find the fault"
    command: str = "git commit -a"
    output: str = "1 file changed"
    diff: str = "total = floor(total)"
    thinking: str = "Perhaps the rounding."

    @property
    def commit_output(self):
        return f"[main 1a2b3c4] {self.subject}\n {self.output}"


class Sample(NamedTuple):
    write: Callable
    """Takes a home folder and the `Words`, and writes where `auto` will look."""
    beside: tuple[str, ...]
    """The files below the home folder in which the harness keeps credentials."""


def _claude_code(home, words):
    session = Session()
    path = f"/work/shop/{words.path}"
    main = session.main.prompt(0, words.prompt)
    main.reply(1, stop="tool_use", blocks=[{"type": "thinking", "thinking": words.thinking}])
    main.call(2, "TodoWrite", "c1", todos=[{"content": words.todo, "status": "pending"}]).result(3, "c1")
    main.call(4, "Edit", "c2", file_path=path, old_string="", new_string=words.diff).result(5, "c2", filePath=path)
    main.call(6, "Bash", "c3", command=words.command).result(7, "c3", words.commit_output)
    main.spawn(8, "a1", words.label, prompt=words.task).reply(9, words.result)
    main.hear(10, "a1").reply(11, words.reply)
    session.write(home / ".claude/projects")


def _gemini(home, words):
    spawn = gemini.invoke(12, words.task, words.result, agent=words.label, agentId=gemini.CHILD)
    gemini.write(
        home,
        gemini.header(),
        gemini.prompt(1, words.prompt),
        gemini.reply(2, "", gemini.todos(3, **{words.todo: "pending"}), thinking=words.thinking),
        gemini.reply(4, "", gemini.edit(5, words.path, "total = total", words.diff)),
        gemini.reply(6, "", gemini.shell(7, words.command, words.commit_output)),
        gemini.reply(8),
        gemini.reply(8, "", spawn),
        gemini.reply(13, words.reply),
    )
    gemini.write(home, *gemini.child(9, words.task, words.result), ending=".json")


def _omp(home, words):
    folder = home / ".omp/agent/sessions/-work-shop"
    todos = {"phases": [{"tasks": [{"content": words.todo, "status": "pending"}]}]}
    omp.write(
        folder,
        None,
        omp.header(),
        omp.prompt(1, words.prompt),
        omp.reply(2, "toolUse", [{"type": "thinking", "thinking": words.thinking}]),
        *omp.call(3, "todo", {}, todos),
        *omp.call(5, "edit", {"path": words.path}, {"diff": f"+1|{words.diff}"}),
        *omp.call(7, "bash", {"command": words.command}, output=words.commit_output),
        *omp.call(9, "task", details={"progress": [{"id": "Tax", "description": words.label}]}),
        omp.reply(20, content=[{"type": "text", "text": words.reply}]),
    )
    handing_in = omp.call(12, "yield", details={"status": "success", "data": words.result})
    omp.write(folder, "Tax", omp.header(10), omp.prompt(11, words.task), *handing_in)


def _opencode(home, words):
    main = opencode.Agent().prompt(1, words.prompt)
    child = main.child("ses_tax", 10, words.label).prompt(11, words.task).reply(12, words.result)
    todos = [{"content": words.todo, "status": "pending"}]
    main.reply(2, thinking=words.thinking, finish="tool-calls").call(3, "todowrite", {"todos": todos})
    main.call(5, "edit", {"filePath": f"/work/shop/{words.path}"}, metadata={"diff": f"@@ -0,0 +1 @@\n+{words.diff}"})
    main.call(7, "bash", {"command": words.command}, words.commit_output, {"exit": 0})
    main.spawn(9, child, words.task, words.result, until=14).reply(20, words.reply)
    opencode.write(home / ".local/share/opencode", "1.x", main, child)


def _codex(home, words):
    main = codex.Rollout().prompt(0, words.prompt).think(1, words.thinking)
    main.call(2, "update_plan", "c1", plan=[{"step": words.todo, "status": "pending"}]).usage(2).output(3, "c1")
    main.script(4, "c2", "await tools.apply_patch(patch); await tools.exec_command(commit)").usage(4)
    main.added(5, "e1", words.path, words.diff).ran(6, "e2", words.command, words.commit_output).script_output(7, "c2")
    main.spawn(8, words.label, words.task).answer(9, words.result).write(home / ".codex")
    main.receive(10, "FINAL_ANSWER", f"/root/{words.label}", words.result).answer(11, words.reply)
    main.write(home / ".codex")


SAMPLES = {
    "claude-code": Sample(_claude_code, (".claude/.credentials.json",)),
    "codex": Sample(_codex, (".codex/auth.json",)),
    "gemini": Sample(_gemini, (".gemini/oauth_creds.json", ".gemini/google_accounts.json", ".gemini/.env")),
    "omp": Sample(_omp, (".omp/agent/auth.json",)),
    "opencode": Sample(_opencode, (".local/share/opencode/auth.json", ".local/share/opencode/mcp-auth.json")),
}
"""By the reader's name."""
