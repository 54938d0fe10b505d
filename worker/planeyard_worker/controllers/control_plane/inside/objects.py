"""Writes the endpoints, the joining objects and the addons into a tenant, and removes the addons that are off."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from planeyard_core.models.base import Document
from planeyard_worker.controllers.control_plane.inside.inventory import Inventory, fingerprint, take_inventory
from planeyard_worker.controllers.control_plane.inside.kamaji import beside_kamaji_pods
from planeyard_worker.controllers.control_plane.inside.steps import first_fault
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError, RefusedError
from planeyard_worker.kube.kinds import path_of
from planeyard_worker.kube.ownership import has_kamajis_fields, stamped, was_written_by_us
from planeyard_worker.render.blueprint import PROJECT
from planeyard_worker.render.tenant_objects.parts import ADDON_LABEL, SYSTEM

_PARALLEL_WRITES = 4


def reconcile_objects(current: Pass, client: KubeClient, wanted: Sequence[Document]) -> KubeError | None:
    observed = current.observed.inside
    # A new control plane is empty, so the inventory is skipped to save time. A write still detects a conflict.
    is_new = current.plane.first_ready_at is None
    try:
        present: Inventory = {} if is_new else take_inventory(client)
    except KubeError as error:
        return error
    if current.keeps_kamaji_pods:
        wanted = beside_kamaji_pods(wanted, present)
    by_path = {path_of(manifest): manifest for manifest in wanted}
    unwanted = [live for path, live in present.items() if path not in by_path and _is_our_addon(live)]
    # An addon may be the owner's own, under the same names. The rest can only be ours.
    of_addons, of_rest = Applier(client, _was_ours), Applier(client)
    of_addons.succeeds_kamaji = of_rest.succeeds_kamaji = current.cluster.succeeds_kamaji
    changed = [m for path, m in by_path.items() if not (path in present and of_rest.is_done(stamped(m), present[path]))]
    steps = [partial(of_rest.delete, live) for live in unwanted]
    for manifest in changed:
        inside = of_addons if _addon_of(manifest) else of_rest
        steps.append(partial(_write, inside, manifest, present.get(path_of(manifest))))
    with ThreadPoolExecutor(_PARALLEL_WRITES) as pool:
        faults = list(pool.map(first_fault, (steps[lane::_PARALLEL_WRITES] for lane in range(_PARALLEL_WRITES))))

    # Only an inventory that needed no repair is one that patrols may compare with.
    observed.fingerprint = None if steps else fingerprint(present)
    if fault := next(filter(None, faults), None):
        return fault
    observed.objects, observed.changed_addons = list(wanted), {_addon_of(item) for item in (*unwanted, *changed)}
    return None


def _write(inside: Applier, manifest: Document, live: Document | None) -> None:
    try:
        inside.apply_over(manifest, live)
    except RefusedError as error:
        # Recreate an object whose field is immutable: a binding's role, a Service's address, or a frozen ConfigMap.
        if not error.is_about_immutable_field:
            raise
        if live := inside.get(path_of(manifest)):
            inside.delete(live)
        inside.apply(manifest)


def _addon_of(item: Document) -> str:
    return str(item["metadata"].get("labels", {}).get(ADDON_LABEL, ""))


def _is_our_addon(live: Document) -> bool:
    """A copy that the owner made has our labels too, but not our name among its writers."""
    return bool(_addon_of(live)) and was_written_by_us(live) and live["metadata"].get("namespace", SYSTEM) == SYSTEM


def _was_ours(live: Document) -> bool:
    """Says whether we wrote the object, or Kamaji did. Kamaji's have the project's label and no addon label."""
    is_kamajis = PROJECT.items() <= live["metadata"].get("labels", {}).items() and not _addon_of(live)
    return was_written_by_us(live) or is_kamajis or has_kamajis_fields(live)
