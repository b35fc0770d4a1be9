"""The Jinja environment behind every page."""

from datetime import datetime
from functools import lru_cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from referee.text import counted, printable, printable_lines
from referee.web.site import charts


def template_environment() -> Environment:
    """A new environment, to which a caller may add a loader. `base.html` lists its blocks and variables."""
    environment = Environment(
        loader=PackageLoader("referee.web.site"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"name": _name, "printable": printable, "counted": counted, "moment": _moment}
    environment.globals["charts"] = charts
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _visible(value: object) -> object:
    """Escaping stops markup, but not the control and direction marks that can disguise text."""
    return printable_lines(value) if type(value) is str and not value.isprintable() else value


@lru_cache(4096)
def _name(name: str) -> Markup:
    """Isolated, so that a name written right to left cannot reorder the text around it."""
    return Markup(f"<bdi>{escape(printable(name))}</bdi>")


def _moment(time: datetime | str) -> str:
    """In its own time zone, which is named by its offset."""
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    offset = f"{time:%z}"
    zone = f"UTC{offset[:3]}:{offset[3:5]}" if time.utcoffset() else "UTC"
    return f"{time.day} {time:%B %Y, %H:%M}{f':{time:%S}' if time.second else ''} {zone}"
