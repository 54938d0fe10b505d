from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from humanize import intcomma, naturalsize
from jinja2 import Environment, PackageLoader, StrictUndefined

from planeyard_api.dashboard import event_text, formatting, tenant_status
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
    "days_later": lambda day, days: day + timedelta(days=days),
    "metered": lambda usage: usage.ready_seconds + usage.asleep_seconds + usage.unavailable_seconds,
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
    "counted": formatting.counted,
    "total": formatting.total,
    "moment": formatting.moment,
    "schedule": formatting.schedule,
    "with_labels": formatting.with_labels,
    "headline": tenant_status.headline,
    "cause": tenant_status.cause,
    "failure": tenant_status.failure,
    "change": tenant_status.change,
    "steps": tenant_status.steps,
    "summarize": event_text.summarize,
}
TEMPLATES.tests["past"] = lambda at: at is not None and at <= datetime.now(UTC)
