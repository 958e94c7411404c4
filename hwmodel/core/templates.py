"""Text that a package generates from its `templates` folder."""

from typing import Any

import jinja2


def render(package: str, template: str, /, **values: Any) -> str:
    """Fill in a template. Values are escaped in HTML; elsewhere, pass no raw text of a user's."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=template.endswith(".html"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{template}.jinja").render(values)
