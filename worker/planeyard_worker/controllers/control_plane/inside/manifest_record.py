"""Records inside a tenant which of its plan's objects have been applied.

The record is kept with the objects, so that it is still true after a restore and in a clone.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from pydantic import TypeAdapter, ValidationError

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.plans.manifests import Mode
from planeyard_worker.controllers.control_plane.inside.inventory import Inventory, fingerprint
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.kinds import Kind
from planeyard_worker.kube.ownership import applied_state
from planeyard_worker.render.tenant_objects import parts
from planeyard_worker.render.tenant_objects.planned import MANIFEST_LABEL

_NAME = "planeyard-manifests"


@dataclass(frozen=True)
class Applied:
    kind: Kind
    namespace: str | None
    name: str
    mode: Mode
    digest: str
    """This is the digest of the manifest."""
    state: str
    """This changes when someone else changes one of the manifest's fields."""

    @property
    def path(self) -> str:
        return self.kind.path(self.namespace, self.name)


Record = dict[str, Applied]
_JSON = TypeAdapter(Record)


def state_of(live: Document) -> str:
    return hashlib.sha256(json.dumps(applied_state(live), sort_keys=True).encode()).hexdigest()[:16]


def read_record(inside: Applier) -> Record:
    """If the tenant's admin has spoilt the record, the objects are applied again and nothing is pruned."""
    live = inside.get(kinds.CONFIG_MAP.path(parts.SYSTEM, _NAME))
    try:
        return _JSON.validate_json(at_path(live, "data.objects") or "{}")
    except ValidationError:
        return {}


def write_record(inside: Applier, record: Record) -> None:
    if record:
        inside.apply(parts.config_map(_NAME, {"objects": _JSON.dump_json(record).decode()}))
    elif live := inside.get(kinds.CONFIG_MAP.path(parts.SYSTEM, _NAME)):
        inside.delete(live)


def healed_kinds(record: Record) -> list[Document]:
    return [asdict(kind) for kind in dict.fromkeys(one.kind for one in record.values() if one.mode == "heal")]


def healed_objects(client: KubeClient, of_kinds: Sequence[Document]) -> Inventory:
    """Lists their metadata. A kind that has gone, as with its CRD, has none."""
    listed = {(one["api_version"], one["name"]): Kind(**one) for one in of_kinds}
    found = client.cached_metadata(list(listed.values()), f"{MANIFEST_LABEL}=heal") if listed else ()
    return {
        listed[live["apiVersion"], live["kind"]].path(live["metadata"].get("namespace"), live["metadata"]["name"]): live
        for live in found
    }


def healed_fingerprint(client: KubeClient, of_kinds: Sequence[Document]) -> str:
    return fingerprint(healed_objects(client, of_kinds)) if of_kinds else ""
