"""Self-contained HTML pages from the templates beside this file."""

import base64
import io
from functools import cache
from typing import Any

import jinja2

from craniofacial import __version__


def render_page(template: str, *, title: str, shows_faces: bool = False, **context: Any) -> str:
    """A template that extends base.html, filled in with all text escaped.

    `shows_faces` puts a notice at the top, that the page shows individual people.
    """
    page = _environment().get_template(template)
    return page.render(title=title, shows_faces=shows_faces, version=__version__, **context)


def data_uri(picture: Any) -> str:
    """An address that holds a picture: a pillow image, a matplotlib figure, or the bytes of a JPEG file."""
    if isinstance(picture, bytes):
        return f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}"
    buffer = io.BytesIO()
    if hasattr(picture, "savefig"):
        picture.savefig(buffer, format="png", dpi=130, bbox_inches="tight", metadata={"Software": None})
    else:
        picture.save(buffer, format="png")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("craniofacial.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_uri"] = data_uri
    environment.filters["percent"] = lambda fraction, digits=1: f"{fraction:.{digits}%}"
    environment.filters["fixed"] = lambda number, digits=1: f"{number:,.{digits}f}"
    return environment
