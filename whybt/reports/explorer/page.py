"""The page itself: its styles and scripts, and in a file, the run's parts."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

_STYLES = ("frame", "charts", "trades")
# They run as one script, in this order.
_SCRIPTS = (
    *(
        "format",
        "elements",
        "parts",
        "scales",
        "timechart",
        "overview",
        "candles",
        "log",
        "waterfall",
        "band",
    ),
    *("counterfactual", "graph", "orders", "explanation", "trades", "weights", "series", "drivers", "record"),
    *("robustness", "status", "app"),
)


def page(title: str, parts: Mapping[str, bytes] | None) -> bytes:
    """Without `parts`, the page asks its server for them."""
    style = "\n".join(_read("styles", f"{name}.css") for name in _STYLES)
    script = "\n".join(_read("scripts", f"{name}.js") for name in _SCRIPTS)
    # The browser itself then refuses any other script, and any request to another host.
    policy = (
        f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}; "
        f"""connect-src {"'self'" if parts is None else "'none'"}; base-uri 'none'; form-action 'none'"""
    )
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(_read("page.html"))
    encoded = {name: b64encode(content).decode() for name, content in (parts or {}).items()}
    text = template.render(
        title=title, policy=policy, style=style, script=script, parts=encoded, live=parts is None
    )
    return text.encode(errors="replace")


def _read(*path: str) -> str:
    return files(__package__).joinpath(*path).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
