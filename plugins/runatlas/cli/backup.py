"""`backup` and `restore`."""

from pathlib import Path

import click

from runatlas.analysis.wording import plural
from runatlas.cli.options import with_settings
from runatlas.errors import RunatlasError
from runatlas.settings import Settings, resolve


@click.command("backup")
@click.argument("file")
@with_settings
def backup_command(settings: Settings, file: str) -> None:
    """Write a sound copy of the store, with its conversations. It is not scrubbed."""
    from runatlas.store.ingest import FaultyInputError, update_store
    from runatlas.store.restore import back_up

    try:
        update_store(settings)
    except FaultyInputError as error:
        click.echo(f"runatlas: {error}", err=True)
    path = resolve(Path.cwd(), file)
    count = back_up(settings, path)
    click.echo(f"Backed up {plural(count, 'session')} to {path}. It holds unscrubbed text, so keep it private.")
    if settings.repository.git_dir and settings.repository.contains(path):
        click.echo("It lies inside this clone, and would be deleted with it.")


@click.command("restore")
@click.argument("file")
@with_settings
def restore_command(settings: Settings, file: str) -> None:
    """Merge a backup into the store. Nothing of either is lost, and what either has forgotten stays forgotten."""
    from runatlas.store.hook_failures import report_failures
    from runatlas.store.restore import restore

    report_failures(settings.repository)
    path = resolve(Path.cwd(), file)
    report = restore(settings, path)
    summary = f"Restored {plural(report.restored, 'session')}; {report.unchanged:,} unchanged"
    if report.left_out:
        summary += f"; {report.left_out:,} forgotten, and left out"
    click.echo(f"{summary}. Store: {settings.store}")
    for session_id in report.deleted:
        click.echo(f"Forgot {session_id}, as the backup had.")
    if report.damaged:
        raise RunatlasError(f"{path}: these sessions are damaged in it, and were left out: {', '.join(report.damaged)}")
