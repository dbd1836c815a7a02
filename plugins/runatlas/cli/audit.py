"""`runatlas audit`."""

from pathlib import Path

import click


@click.command("audit")
@click.argument("site_dir", type=click.Path(path_type=Path))
def audit_command(site_dir: Path) -> None:
    """Look for leaks in a built site or in trace files.

    Names the file and the rule of each find, with the value masked, and exits with 1 if there is any.
    """
    from runatlas.analysis.wording import plural
    from runatlas.privacy.audit import audit

    result = audit(site_dir)
    for leak in result.leaks:
        place = leak.file if leak.line is None else f"{leak.file}:{leak.line}"
        click.echo(f"{place}: {leak.rule}: {leak.masked}")
    rules = "the built-in rules" + (" and Kingfisher" if result.used_kingfisher else "")
    if result.leaks:
        raise click.ClickException(
            f"{plural(len(result.leaks), 'possible leak')} in {plural(result.files, 'file')}, by {rules}. "
            "Remove each at its source, or add a `redact` pattern, and build or export again."
        )
    click.echo(f"No leak found in {plural(result.files, 'file')}, by {rules}.")
