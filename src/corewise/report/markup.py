"""HTML: a page from its template, and a table for a notebook."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from markupsafe import Markup, escape
lazy from jinja2 import Environment, PackageLoader, StrictUndefined


def rendered(template: str, svgs: Mapping[str, str], failures: Sequence[str], **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    # Matplotlib has escaped the text in its own output.
    marked = {name: Markup(svg[svg.index("<svg") :]) for name, svg in svgs.items()}
    page = environment.get_template(template)
    return page.render(figures=marked, failures=failures, as_json=partial(json.dumps, default=str), **values)


def notebook_table(caption: str, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    # The classes keep a notebook from reading dollar signs in names as mathematics.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>'
        f"<thead>{line('th', heading)}</thead><tbody>{body}</tbody></table>"
    )
