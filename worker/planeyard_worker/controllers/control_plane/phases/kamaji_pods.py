"""Keeps an adopted control plane on Kamaji's pods until something changes, and then leads it to ours.

Kamaji's pods cannot read an encrypted Secret. So ours first store Secrets as those do, and are replaced once more when
the last of those has gone. `inside/encryption.py` then writes every Secret again.
"""

import hashlib
from datetime import timedelta

from planeyard_core.control_planes.kamaji_pods import KamajiPods, kamaji_pods_of, settings_digest
from planeyard_core.control_planes.keys import find_keys, open_identity, replace_identity
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_worker.components.admin_kubeconfig import ADMIN_LEAVES
from planeyard_worker.components.pod_inputs import pod_inputs_digest
from planeyard_worker.controllers.control_plane.objects import owned_objects
from planeyard_worker.controllers.control_plane.state import LOOK_AGAIN, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.draining import Port, api_server_port
from planeyard_worker.kube.events import Event
from planeyard_worker.kube.pods import is_observed, pod_state
from planeyard_worker.render.blueprint import tenant_of
from planeyard_worker.runtime.result import DONE, Result

_BETWEEN_ROLLOUTS = ConditionState(False, "OldPodsStopping", "Waiting for Kamaji's pods to stop.")


def judge_kamaji_pods(current: Pass) -> Result:
    """This comes before the first write that Kamaji's pods would notice."""
    kamaji, identity = kamaji_pods_of(current.plane), current.keys.identity
    if not (kamaji or identity.writes_unencrypted):
        return DONE
    deployment = current.cluster.get(kinds.DEPLOYMENT.path(current.plane.namespace, current.plane.resource_name))
    if kamaji and kamaji.is_kept:
        if deployment and _stays(current, kamaji):
            return Result(again_in=kamaji.kept_until - current.now)
        current.note(kamaji_pods=kamaji.stored(is_kept=False))
        current.cluster.succeeds_kamaji = True
        current.observed.events.append(Event("ReplacingKamajiPods", "Kamaji's pods give way to ours.", warning=False))
    if identity.writes_unencrypted and not _may_have_kamaji_pods(current, deployment):
        _start_encrypting(current)
    return DONE


def _stays(current: Pass, kamaji: KamajiPods) -> bool:
    plane, keys = current.plane, current.keys
    admins = [keys.leaves[name].pair.certificate for name in ADMIN_LEAVES]
    digest = pod_inputs_digest(current.blueprint, current.addresses, keys, None, None)
    inputs = hashlib.sha256(repr([digest, admins, current.files.contents()]).encode()).hexdigest()
    is_whole = set(kamaji.secrets) <= current.live_secrets.keys()
    if not (is_whole and current.now < kamaji.kept_until and kamaji.settings == settings_digest(plane, keys.identity)):
        return False
    if kamaji.inputs is None:
        current.note(kamaji_pods=kamaji.stored(inputs=inputs))
    return kamaji.inputs in (None, inputs)


def _may_have_kamaji_pods(current: Pass, deployment: Document | None) -> bool:
    if deployment and deployment["spec"]["replicas"]:
        status = deployment.get("status", {})
        is_ours = tenant_of(deployment["spec"]["template"]) and is_observed(deployment)
        if not (is_ours and status.get("replicas") == status.get("updatedReplicas")):
            return True
    pods = [pod for pod in owned_objects(current, kinds.POD).values() if not tenant_of(pod)]
    return any(
        not (state := pod_state(pod)).ended and not (state.leaving and api_server_port(pod) == Port.CLOSED)
        for pod in pods
    )


def _start_encrypting(current: Pass) -> None:
    with current.lease.transaction() as session:
        row = find_keys(session, current.plane.id)
        assert row
        # A rotation may have changed the stored keys since the pass began.
        replace_identity(row, current.vault, open_identity(row, current.vault).encrypting())
    current.observed.keys = current.keys._replace(identity=current.keys.identity.encrypting())


def follow_kamaji_pods(current: Pass) -> Result:
    """No watch reports on them. One that stops also empties `kubernetes.default`, which the next pass repairs."""
    observed = current.observed
    is_leaving = any(not tenant_of(pod) and pod_state(pod).leaving for pod in observed.pods)
    if current.keeps_kamaji_pods:
        return Result(again_in=timedelta(seconds=1)) if is_leaving else DONE
    if observed.is_rolled_out and current.keys.identity.writes_unencrypted:
        observed.rollout = _BETWEEN_ROLLOUTS
        return LOOK_AGAIN
    return LOOK_AGAIN if is_leaving else DONE


def forget_kamaji(current: Pass) -> Result:
    observed = current.observed
    is_all_ours = observed.is_rolled_out and observed.inside.objects and all(map(tenant_of, observed.pods))
    if current.plane.kamaji_pods and not current.keeps_kamaji_pods and is_all_ours and not observed.inside.error:
        current.note(kamaji_pods=None)
    return DONE
