"""A session with one step of each outcome, for the tests of what is stored."""

from tests.transcripts import FIRST, Session

REFUSAL = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, "
    "the new_string was NOT written to the file). To tell you how to proceed, the user said:\n"
)


def editing(id=FIRST, **options):
    """One agent edits a file, is refused a second edit, sees a test fail, and commits."""
    session = Session(id, **{"title": "Round refunds up", **options})
    path = f"{session.cwd}/ledger.py"
    hunk = {"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 2, "lines": ["-floor(x)", "+# Up.", "+ceil(x)"]}
    main = session.main.prompt(0, "Make refunds round up.").reply(1, "I will start with the ledger.", stop="tool_use")
    main.call(2, "Edit", "call_edit", file_path=path, old_string="floor(x)", new_string="# Up.\nceil(x)")
    main.result(3, "call_edit", "The file has been updated.", filePath=path, structuredPatch=[hunk])
    main.call(4, "Edit", "call_tax", file_path=f"{session.cwd}/tax.py", old_string="floor", new_string="ceil")
    main.result(5, "call_tax", REFUSAL + "Leave the tax alone.", error=True)
    main.call(6, "Bash", "call_test", command="pytest").result(7, "call_test", "Exit code 1\n1 failed", error=True)
    printed = "[main 1a2b3c4] Round refunds up\n 1 file changed, 2 insertions(+), 1 deletion(-)"
    main.call(8, "Bash", "call_commit", command="git commit -am 'Round refunds up'")
    main.result(9, "call_commit", printed, stdout=printed)
    main.reply(10, "Refunds now round up.")
    return session
