"""What `planeyard admin adopt` says of each thing that it looks at."""

from collections.abc import Sequence
from typing import NamedTuple

from planeyard_core.models.base import Document


class Line(NamedTuple):
    subject: str
    outcome: str
    notes: Sequence[str] = ()
    is_obstacle: bool = False


class ObstacleError(Exception):
    """Says why a tenant is left as it is."""


def obstacle(subject: str, cause: str) -> Line:
    return Line(subject, "left as it is", [cause.removesuffix(".") + "."], is_obstacle=True)


def name_of(resource: Document) -> str:
    return f"{resource['metadata']['namespace']}/{resource['metadata']['name']}"
