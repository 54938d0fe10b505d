"""Between passes a patrol looks inside each running tenant, so that drift is detected with no watch and no cache.

It renders nothing, and it gathers the evidence that usage rests on. If the tenant does not serve, or our objects differ
from what the last pass saw, it calls for a pass. Only a patrol vouches for a warm control plane, so one is handed out
only after it has been seen at rest.
"""

import random
from contextlib import suppress
from datetime import timedelta

from planeyard_core.control_planes.keys import open_identity
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.credentials.tables import JoinTokenRow
from planeyard_core.errors import PlaneyardError
from planeyard_core.pools.members import is_vouched_for
from planeyard_core.rotations.schemas import KeyRotation
from planeyard_worker.controllers.control_plane.inside.availability import ask_if_serving
from planeyard_worker.controllers.control_plane.inside.connection import connect, known_api
from planeyard_worker.controllers.control_plane.inside.inventory import fingerprint, take_inventory
from planeyard_worker.controllers.control_plane.inside.manifest_record import healed_fingerprint
from planeyard_worker.controllers.control_plane.inside.old_keys import nodes_on_old_keys
from planeyard_worker.controllers.control_plane.inside.proxies import has_reach_changed
from planeyard_worker.controllers.control_plane.phases.warm import require_never_claimed
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass
from planeyard_worker.controllers.control_plane.status.rotations import rotations_of
from planeyard_worker.kube import kinds
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.nodes import count_nodes
from planeyard_worker.render.tenant_objects.parts import DEFAULT
from planeyard_worker.runtime.result import DONE, Result

# Whoever has just asked for a join token or started a rotation is waiting to see what the nodes do.
_EAGER_FOR, _EAGER_SECONDS = timedelta(minutes=5), 3
_WARM_SECONDS, _STARTING_WARM_SECONDS = 10, 1
_VOUCHED_FOR = timedelta(seconds=25)


def patrol(current: Pass) -> Result:
    plane, inside, is_usable = current.plane, current.observed.inside, False
    # The pass meets any fault again, and reports it.
    with suppress(KubeError, PlaneyardError, NotReadyError):
        if api := known_api(current):
            with connect(current, api) as client:
                if ask_if_serving(current, api, client):
                    inside.fingerprint = fingerprint(take_inventory(client)) + healed_fingerprint(
                        client, plane.healed_kinds
                    )
                    inside.nodes = count_nodes(client)
                    if has_reach_changed(current, client, inside.nodes[1]) or _have_dependants_changed(current, client):
                        inside.fingerprint = None
                    is_usable = plane.pool_id is not None and _can_be_handed_out(current, client)
    if inside.nodes and inside.nodes != (plane.nodes, plane.ready_nodes):
        current.note(nodes=inside.nodes[0], ready_nodes=inside.nodes[1])
    is_unchanged = inside.fingerprint is not None and inside.fingerprint == plane.inside_fingerprint
    if is_usable and is_unchanged and plane.phase == Phase.READY:
        current.note(healthy_until=current.now + _VOUCHED_FOR)
    elif plane.pool_id and is_vouched_for(plane):
        current.note(healthy_until=current.now)
    return next_patrol(current) | (DONE if is_unchanged else Result(again_in=timedelta(0)))


def _have_dependants_changed(current: Pass, client: KubeClient) -> bool:
    """Says whether other nodes or credentials depend on an old key than the status lists."""
    if not (current.plane.key_rotations and current.sealed_keys):
        return False
    identity = open_identity(current.sealed_keys, current.vault)
    current.observed.inside.on_old_keys = nodes_on_old_keys(client, identity, current.now)
    return rotations_of(current, identity) != current.plane.key_rotations


def _can_be_handed_out(current: Pass, client: KubeClient) -> bool:
    # No pod can be created until the controller manager has made this service account.
    has_controllers = client.is_cached(kinds.SERVICE_ACCOUNT.path(DEFAULT, "default"))
    require_never_claimed(current)
    return has_controllers


def next_patrol(current: Pass) -> Result:
    """Schedules the next patrol, if the control plane serves."""
    observed, seconds = current.observed, current.settings.patrol_seconds
    if not observed.inside.serves or observed.is_at_rest or observed.removal.is_gone:
        return DONE
    tokens, _ = current.grants_of(JoinTokenRow)
    rotations = (KeyRotation(**one).started_at for one in current.plane.key_rotations)
    if any(current.now - moment < _EAGER_FOR for moment in (*(token.created_at for token in tokens), *rotations)):
        seconds = min(seconds, _EAGER_SECONDS)
    if current.plane.pool_id:
        seconds = min(seconds, _WARM_SECONDS if is_vouched_for(current.plane) else _STARTING_WARM_SECONDS)
    return Result(patrol_in=timedelta(seconds=seconds * random.uniform(0.9, 1)))
