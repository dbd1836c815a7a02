from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Environment
from markupsafe import Markup

from runatlas.pages.lean_jinja import LeanEnvironment

TEMPLATE = """
{% macro cell(text) %}<td title="{{ text }}">{{ caller() }}</td>{% endmacro %}
{% block body %}{% for item in [value, value ~ safe, [value, safe] | join, 7, none] %}
{% set kept %}{{ item }}{% endset %}{{ kept }}{{ "%s" | format(item) }}{{ range(2) | list }}
{% endfor %}{% endblock %}
{% call cell(value) %}{{ value }}{{ safe }}{% endcall %}
"""


@given(st.text(st.sampled_from("<>&\"'a;é\n")))
def test_it_renders_what_jinja_does(value):
    lean, plain = (kind(autoescape=True).from_string(TEMPLATE) for kind in (LeanEnvironment, Environment))
    assert lean.render(value=value, safe=Markup("<b>")) == plain.render(value=value, safe=Markup("<b>"))
