"""`runatlas hook`."""

import sys
from contextlib import suppress

import click


@click.command("hook", context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def hook_command() -> None:
    """Archive the session that Claude Code just ended.

    Reads the hook's JSON on standard input, returns at once and never fails. It exports and publishes nothing.
    If the session cannot be archived, the next command says so.
    """
    with suppress(Exception):  # whatever is wrong, it is no reason to disturb the session
        from runatlas.setup.hook import archive_in_background

        if not sys.stdin.isatty():
            archive_in_background(sys.stdin.buffer.read())
