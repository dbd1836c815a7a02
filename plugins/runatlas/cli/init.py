"""`runatlas init`."""

from pathlib import Path

import click


@click.command("init")
@click.option("--hook", is_flag=True, help="Also archive each session when Claude Code ends it.")
def init_command(hook: bool) -> None:
    """Set this repository up to publish on GitHub Pages.

    Creates mkdocs.yml or adds the plugin to it, and writes a Pages workflow. Nothing is overwritten.
    """
    from runatlas.setup.init import initialise

    for line in initialise(Path.cwd(), hook=hook):
        click.echo(line)
