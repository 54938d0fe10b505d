"""Records inside a tenant which of its plan's objects have been applied, and which it has refused.

The record is kept with the objects, so that it is still true after a restore and in a clone. The tenant's admin can
write it too, so it is checked like any input.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.plans.manifests import MAX_OBJECTS, Mode
from planeyard_worker.controllers.control_plane.inside.inventory import Inventory, fingerprint
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.kinds import Kind
from planeyard_worker.kube.ownership import applied_state
from planeyard_worker.render.tenant_objects import parts
from planeyard_worker.render.tenant_objects.planned import MANIFEST_LABEL, short_digest

_NAME = "planeyard-manifests"
_Word = Annotated[str, Field(pattern=r"^[^\x00-\x20]{1,320}$")]
_Line = Annotated[str, Field(pattern=r"^[^\x00-\x1f]*$", max_length=2000)]


class Applied(BaseModel):
    api_version: _Word
    kind: _Word
    plural: _Word
    namespace: _Word | None
    name: _Word
    mode: Mode
    digest: _Word
    """This is the digest of the manifest."""
    values: _Word
    """This is the digest of the tenant's values that the manifest holds."""
    state: _Word
    """This changes when someone else changes one of the manifest's fields."""

    @property
    def served_kind(self) -> Kind:
        return Kind(self.api_version, self.kind, self.plural)

    @property
    def path(self) -> str:
        return self.served_kind.path(self.namespace, self.name)


class Fault(BaseModel):
    digest: _Word | None
    """This is the digest of the manifest that has failed, or None if pruning has."""
    reason: Literal["ManifestRefused", "ManifestNameTaken"]
    message: _Line
    tries_left: int = Field(ge=0, le=100)
    """A fault that usually passes is tried this many more times before it is reported."""


class Record(BaseModel):
    """Both maps have the identities of objects as their keys."""

    applied: dict[_Line, Applied] = Field({}, max_length=2 * MAX_OBJECTS)
    faults: dict[_Line, Fault] = Field({}, max_length=2 * MAX_OBJECTS)

    @property
    def healed_kinds(self) -> list[Document]:
        found = (one.served_kind for one in self.applied.values() if one.mode == "heal")
        return list(map(asdict, dict.fromkeys(found)))


def state_of(live: Document) -> str:
    return short_digest(applied_state(live))


def read_record(inside: Applier) -> Record:
    """If the tenant's admin has spoilt the record, the objects are applied again and nothing is pruned."""
    live = inside.get(kinds.CONFIG_MAP.path(parts.SYSTEM, _NAME))
    try:
        return Record.model_validate_json(at_path(live, "data.record") or "{}")
    except ValidationError:
        return Record()


def write_record(inside: Applier, record: Record) -> None:
    if record.applied or record.faults:
        inside.apply(parts.config_map(_NAME, {"record": record.model_dump_json()}))
    elif live := inside.get(kinds.CONFIG_MAP.path(parts.SYSTEM, _NAME)):
        inside.delete(live)


def healed_objects(client: KubeClient, of_kinds: Sequence[Document]) -> Inventory:
    """Lists their metadata. A kind that cannot be listed, as when its CRD has gone, has none."""
    listed = {(one["api_version"], one["name"]): Kind(**one) for one in of_kinds}
    found = client.cached_metadata(list(listed.values()), f"{MANIFEST_LABEL}=heal", skip_refused=True) if listed else ()
    return {
        listed[live["apiVersion"], live["kind"]].path(live["metadata"].get("namespace"), live["metadata"]["name"]): live
        for live in found
    }


def healed_fingerprint(client: KubeClient, of_kinds: Sequence[Document]) -> str:
    return fingerprint(healed_objects(client, of_kinds)) if of_kinds else ""
