"""Lists what forms and filters offer. Only an admin may ask for the clusters and the datastores."""

from collections.abc import Iterable, Sequence

from planeyard_api.dashboard.context import LARGEST_PAGE, PageContext
from planeyard_core.clusters.schemas import ClusterOutline
from planeyard_core.events.schemas import EventType

EVENT_PATTERNS = sorted({*EventType, *(f"{kind.partition('.')[0]}.*" for kind in EventType)})


def all_clusters(ctx: PageContext) -> Sequence[ClusterOutline]:
    return ctx.services.clusters.outlines(ctx.caller)


def regions_of(clusters: Iterable[ClusterOutline]) -> list[str]:
    return sorted({cluster.region for cluster in clusters if cluster.region})


def cluster_choices(ctx: PageContext, but: str = "") -> dict[str, str]:
    """Labels each cluster with its region, and with what would keep a tenant off it."""
    choices = {}
    for one in all_clusters(ctx):
        notes = [one.region, "cordoned" if one.cordoned else None, None if one.ready else "not ready"]
        if one.name != but:
            choices[one.name] = f"{one.name} ({', '.join(filter(None, notes))})" if any(notes) else one.name
    return choices


def datastore_choices(ctx: PageContext, but: str = "") -> dict[str, str]:
    stores = ctx.services.datastores.list(ctx.caller, LARGEST_PAGE).items
    return {one.name: f"{one.name} ({one.spec.driver})" for one in stores if one.spec and one.name != but}


def version_choices(ctx: PageContext) -> list[str]:
    """Lists the versions to filter by, each minor before its patches."""
    versions = ctx.services.versions.list(ctx.caller, LARGEST_PAGE).items
    return list(dict.fromkeys(name for one in versions for name in (one.name.rpartition(".")[0], one.name)))
