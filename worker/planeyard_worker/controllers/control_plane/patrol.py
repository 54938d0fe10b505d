"""Between passes a patrol looks inside each running tenant, so that drift is detected with no watch and no cache.

It renders nothing, and it gathers the evidence that usage rests on. If the tenant does not serve, or our objects differ
from what the last pass saw, it calls for a pass.
"""

import random
from contextlib import suppress
from datetime import timedelta

from planeyard_core.credentials.tables import JoinTokenRow
from planeyard_core.errors import PlaneyardError
from planeyard_worker.controllers.control_plane.inside.availability import ask_if_serving
from planeyard_worker.controllers.control_plane.inside.connection import connect, known_api
from planeyard_worker.controllers.control_plane.inside.inventory import fingerprint, take_inventory
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.nodes import count_nodes
from planeyard_worker.runtime.result import DONE, Result

# Whoever has just asked for a join token is waiting to see the node counted.
_EAGER_FOR, _EAGER_SECONDS = timedelta(minutes=5), 3


def patrol(current: Pass) -> Result:
    plane, inside = current.plane, current.observed.inside
    # The pass meets any fault again, and reports it.
    with suppress(KubeError, PlaneyardError):
        if api := known_api(current):
            with connect(current, api) as client:
                if ask_if_serving(current, api, client):
                    inside.fingerprint = fingerprint(take_inventory(client))
                    inside.nodes = count_nodes(client)
    if inside.nodes and inside.nodes != (plane.nodes, plane.ready_nodes):
        current.note(nodes=inside.nodes[0], ready_nodes=inside.nodes[1])
    is_unchanged = inside.fingerprint is not None and inside.fingerprint == plane.inside_fingerprint
    return next_patrol(current) | (DONE if is_unchanged else Result(again_in=timedelta(0)))


def next_patrol(current: Pass) -> Result:
    """Schedules the next patrol, if the control plane serves."""
    observed, seconds = current.observed, current.settings.patrol_seconds
    if not observed.inside.serves or observed.is_at_rest or observed.removal.is_gone:
        return DONE
    tokens, _ = current.grants_of(JoinTokenRow)
    if any(current.now - token.created_at < _EAGER_FOR for token in tokens):
        seconds = min(seconds, _EAGER_SECONDS)
    return Result(patrol_in=timedelta(seconds=seconds * random.uniform(0.8, 1)))
