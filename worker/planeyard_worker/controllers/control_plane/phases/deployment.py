"""Writes the Deployment, and observes its rollout.

Running pods change only when their inputs do. The pod template is rendered anew if the digest of its inputs differs
from the stored one, and otherwise the stored template is applied again, whatever today's code would render.
"""

from functools import partial

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.operations.schemas import OperationState
from planeyard_core.spec.authentication import reloads_oidc
from planeyard_worker.components.pod_inputs import pod_inputs_digest
from planeyard_worker.components.pod_template import render_pod_template
from planeyard_worker.controllers.control_plane.objects import owned_objects, write_or_remove
from planeyard_worker.controllers.control_plane.phases.files import missing_file
from planeyard_worker.controllers.control_plane.state import LOOK_AGAIN, Pass, require_not_deleting
from planeyard_worker.controllers.control_plane.status.rollout import rollout_state
from planeyard_worker.kube import kinds
from planeyard_worker.kube.draining import Port, api_server_port
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.kube.ownership import others_own
from planeyard_worker.kube.pods import is_observed
from planeyard_worker.render.blueprint import tenant_of
from planeyard_worker.render.deployment import render_deployment, render_disruption_budget
from planeyard_worker.render.files import files_checksum
from planeyard_worker.render.flags import join_flags
from planeyard_worker.runtime.result import DONE, Result

_SETTLED = (Phase.READY, Phase.SLEEPING, Phase.SUSPENDED)
# The server fills in the first, and `kubectl rollout restart` sets the second and goes on owning it.
_NOT_OURS = {"creationTimestamp": None, "annotations": {"kubectl.kubernetes.io/restartedAt": None}}


def write_deployment(current: Pass) -> Result:
    plane, blueprint, observed, stored = current.plane, current.blueprint, current.observed, current.template
    live = current.cluster.get(kinds.DEPLOYMENT.path(blueprint.namespace, blueprint.name))
    if current.keeps_kamaji_pods:
        # With no template in our manifest, the one that is there stays as it is.
        _apply(current, merge(render_deployment(blueprint, {}), nested("spec.template", None)), live)
        return DONE
    checksum = files_checksum(blueprint, current.files, current.keys.identity.datastore_password)
    digest = pod_inputs_digest(blueprint, current.addresses, current.keys, checksum, plane.refreshed_at)
    kept = stored.template if stored and stored.inputs_digest == digest else None
    template = kept or _new_template(current, live, checksum)
    if blueprint.spec.oidc and not reloads_oidc(template):
        kept, template = None, _render(current, checksum)
    _apply(current, render_deployment(blueprint, template), live)
    if kept is None:
        observed.new_template = digest, template
    write_or_remove(current, kinds.DISRUPTION_BUDGET, render_disruption_budget(blueprint))
    return DONE


def _apply(current: Pass, manifest: Document, live: Document | None) -> None:
    observed, before = current.observed, live
    if (
        live
        and "template" in manifest["spec"]
        and not tenant_of(live["spec"]["template"])
        and current.plane.kamaji_pods
    ):
        # Applying would leave those of Kamaji's containers and volumes that ours do not have.
        before = current.cluster.overwrite(live, {"template": manifest["spec"]["template"]})
    observed.deployment = require_not_deleting(current.cluster.apply_over(manifest, before))
    current.has_changed_template = at_path(live, "spec.template") != observed.deployment["spec"]["template"]
    observed.stays_empty = bool(live and is_observed(live) and not (live["spec"]["replicas"] or observed.wants_pods))
    observed.has_just_started = live is None and current.plane.endpoint is None and not current.is_arriving


def _new_template(current: Pass, live: Document | None, checksum: str | None) -> Document:
    rendered = _render(current, checksum)
    if current.template is None and live and _is_up_to_date(current, live, rendered):
        return merge(live["spec"]["template"], {"metadata": _NOT_OURS})
    return rendered


def _render(current: Pass, checksum: str | None) -> Document:
    assert current.observed.secrets
    return render_pod_template(current.blueprint, current.addresses, current.observed.secrets, checksum)


def _is_up_to_date(current: Pass, live: Document, rendered: Document) -> bool:
    """Says whether a Deployment whose template is not stored was made from today's inputs, so that it can be kept."""
    plane, operation, template = current.plane, current.operation, live["spec"]["template"]
    is_applied = plane.phase in _SETTLED or (operation is not None and operation.state == OperationState.SUCCEEDED)
    if not is_applied or plane.kamaji_pods or plane.refreshed_at or others_own(live, "spec", "template", "spec"):
        return False
    # Certificates and the datastore's settings change without an operation, so those are compared.
    has_same_checksums = all(
        template["metadata"].get(group, {}).get(key, value) == value
        for group in ("labels", "annotations")
        for key, value in rendered["metadata"][group].items()
    )
    arguments = {argument for container in template["spec"]["containers"] for argument in container.get("args", ())}
    return has_same_checksums and arguments.issuperset(join_flags(current.blueprint.storage.api_server_flags(), ()))


def observe_rollout(current: Pass) -> Result:
    observed, draining = current.observed, []

    def has_drained(pod: Document) -> bool:
        # If the phase is Ready, an earlier pass saw the pod drained, and it may since have lost its address.
        if current.plane.phase == Phase.READY:
            return True
        # The workers have no route to the pods of a registered cluster, so there they wait for the pod to go.
        if current.plane.cluster.is_registered:
            return False
        if (port := api_server_port(pod)) == Port.OPEN:
            draining.append(pod)
        return port == Port.CLOSED

    assert observed.deployment
    observed.pods = list(owned_objects(current, kinds.POD).values())
    # A Deployment that stays at no pods has nothing to roll out, so its controller is not waited for.
    was_settled = observed.stays_empty or (current.plane.phase in _SETTLED and not current.has_changed_template)
    observed.rollout = rollout_state(
        observed.deployment,
        observed.pods,
        has_drained,
        was_settled=was_settled,
        replica_sets=partial(_replica_sets, current),
    )
    if observed.wants_pods and not observed.is_rolled_out:
        observed.rollout = missing_file(current) or observed.rollout
    return LOOK_AGAIN if draining else DONE


def _replica_sets(current: Pass) -> list[Document] | None:
    selector = ",".join(f"{key}={value}" for key, value in current.blueprint.selector.items())
    try:
        return list(current.cluster.items(kinds.REPLICA_SET, current.plane.namespace, selector).values())
    except RefusedError as error:
        # The login of a cluster that was registered under an earlier release may lack this right.
        if error.status == 403:
            return None
        raise
