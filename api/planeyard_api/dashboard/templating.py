from urllib.parse import urlencode

from humanize import intcomma, naturalsize
from jinja2 import Environment, PackageLoader, StrictUndefined

from planeyard_api.dashboard import formatting
from planeyard_core.models.quantities import parse_quantity
from planeyard_core.models.strict_yaml import write_yaml

TEMPLATES = Environment(
    loader=PackageLoader("planeyard_api.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {
    "count": intcomma,
    "size": lambda size: naturalsize(size, binary=True),
    "quantity": lambda text: int(parse_quantity(text)),
    "yaml": lambda document: write_yaml([document]),
    "query": lambda parameters: urlencode({name: value for name, value in parameters.items() if value}),
    "words": formatting.words,
    "tone": formatting.tone,
    "lifetime_tone": formatting.lifetime_tone,
    "relative": formatting.relative,
    "duration": formatting.duration,
    "window": formatting.window,
    "pool_size": formatting.pool_size,
    "purpose": formatting.purpose,
    "selection": formatting.selection,
    "headline": formatting.headline,
    "summarize": formatting.summarize,
    "steps": formatting.steps,
}
