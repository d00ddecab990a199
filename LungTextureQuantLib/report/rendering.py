"""What every page shares."""

import base64
import io
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure


def rendered(template: str, **values: Any) -> str:
    """Fill a template. Whatever text goes in stays text."""
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    return environment.get_template(template).render(**values)


def embedded(figure: Figure) -> str:
    """A picture as the source of an ``img`` element."""
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=100, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"
