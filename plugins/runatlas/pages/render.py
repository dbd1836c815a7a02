"""The Jinja environment of all templates. Autoescape keeps transcript text as text."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from runatlas.analysis import wording
from runatlas.draw import symbols


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        duration=wording.duration,
        dollars=wording.dollars,
        short_count=wording.short_count,
        plural=wording.plural,
        day=wording.day,
        minute=wording.minute,
        shorten=wording.shorten,
        thousands="{:,}".format,
    )
    environment.globals.update(
        STATES=symbols.STATES,
        RELATIONS=symbols.RELATIONS,
        PROVENANCES=symbols.PROVENANCES,
        provenance=symbols.provenance_label,
        relation_sample=symbols.relation_sample,
    )
    return environment


def render(template: str, **values: object) -> Markup:
    return Markup(_environment().get_template(template).render(values))
