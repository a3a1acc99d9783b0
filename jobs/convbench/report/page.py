"""The look that every page shares: one offline HTML file, in which all chat text is escaped.

A page extends `base.html` and fills its `content` block. A section of the main report is a template
with no parent, wrapped in a `Section`. Both can `{% import "macros.html" as ui %}`.
"""

import base64
import hashlib
import logging
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from convbench.report.display import Display
from convbench.store.files import write_file
from convbench.wording import counted, listed, number, p_value, percent, points, span

log = logging.getLogger(__name__)


class Section(NamedTuple):
    """A part of the main report, under its own heading. `html` comes from `render_template`."""

    title: str
    html: Markup


class Axis(NamedTuple):
    ticks: list[float]

    def at(self, value: float) -> str:
        """Where a value lies, as a CSS percentage."""
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return f"{100 * min(1, max(0, share)):.2f}%"


def render_template(name: str, /, **context: object) -> Markup:
    """Render a file of report/templates."""
    return Markup(_environment().get_template(name).render(context))


def write_page(location: str | Path, template: str, /, **context: object) -> None:
    write_file(location, render_template(template, **context).encode(errors="replace"))
    log.info("Wrote %s", location)


def write_display(location: str | Path, title: str, subtitle: str, display: Display) -> None:
    """A display on a page of its own."""
    write_page(location, "together_page.html", title=title, subtitle=subtitle, display=display)


def axis(values: list[float | None]) -> Axis:
    """Up to seven round ticks that span the values."""
    known = [value for value in values if value is not None and math.isfinite(value)] or [0, 1]
    low, high = min(known), max(known)
    rough = (high - low or 1) / 5
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * multiple for multiple in (1, 2, 5, 10) if power * multiple >= rough * 0.999)
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)
    return Axis([round(index * step, 10) for index in range(first, last + 1)])


def _script_hash(source: str) -> str:
    """The page's Content-Security-Policy lets this script run, and no other."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


@cache
def _environment() -> Environment:
    loader = PackageLoader("convbench.report")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        counted=counted,
        listed=listed,
        span=span,
        number=number,
        p_value=p_value,
        percent=percent,
        points=points,
        script_hash=_script_hash,
    )
    environment.globals.update(axis=axis, asset=lambda name: Markup(loader.get_source(environment, name)[0]))
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
