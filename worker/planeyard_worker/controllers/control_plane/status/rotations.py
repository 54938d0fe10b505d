"""Describes the rotations that have been started and not completed, with what still depends on the old key."""

from planeyard_core.credentials.tables import CredentialRow, GrantRow, JoinTokenRow
from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Identity, KeyTarget
from planeyard_core.rotations.schemas import MOST_LISTED_NODES, DependentGrant, KeyRotation
from planeyard_worker.controllers.control_plane.state import Pass


def rotations_of(current: Pass, identity: Identity) -> list[Document]:
    """What is known of the nodes is kept from the last look, if the tenant could not be asked now."""
    earlier = {one["target"]: KeyRotation(**one) for one in current.plane.key_rotations}
    rotations = []
    for target, overlap in identity.overlaps.items():
        count, names = _nodes(current, target, earlier.get(target)) if overlap.in_use_since else (None, [])
        rotation = KeyRotation(
            target=target,
            state="completing" if overlap.is_ending else "started" if overlap.in_use_since else "starting",
            started_at=overlap.started_at,
            node_count=count,
            nodes=names,
            credentials=_from_old_ca(current, CredentialRow) if target == KeyTarget.CA else [],
            join_tokens=_from_old_ca(current, JoinTokenRow) if target == KeyTarget.CA else [],
        )
        rotations.append(rotation.document())
    return rotations


def _nodes(current: Pass, target: KeyTarget, earlier: KeyRotation | None) -> tuple[int | None, list[str]]:
    if (found := current.observed.inside.on_old_keys.get(target)) is not None:
        return len(found), found[:MOST_LISTED_NODES]
    if earlier and earlier.node_count is not None:
        return earlier.node_count, earlier.nodes
    return 0 if current.observed.is_at_rest and not current.plane.nodes else None, []


def _from_old_ca(current: Pass, kind: type[GrantRow]) -> list[DependentGrant]:
    active = sorted(current.grants_of(kind)[0], key=lambda row: row.position)
    return [DependentGrant(id=row.id, name=row.name) for row in active if row.is_from_old_ca]
