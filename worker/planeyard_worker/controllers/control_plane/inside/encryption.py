"""Encrypts the Secrets that Kamaji has stored as they were. A write that changes nothing is enough for that."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from planeyard_core.models.conditions import ConditionState
from planeyard_core.pki.identity import UNENCRYPTED
from planeyard_worker.controllers.control_plane.inside.connection import TenantApi, connect
from planeyard_worker.controllers.control_plane.inside.faults import explain
from planeyard_worker.controllers.control_plane.state import ENCRYPTION_PENDING, LOOK_AGAIN, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError, RefusedError
from planeyard_worker.runtime.result import DONE, FAILED, Result

_PENDING = ConditionState(False, ENCRYPTION_PENDING, "The Secrets that Kamaji has stored are being encrypted.")
# A Secret's metadata can hold a copy of its data, and an answer may have 4 MiB.
_PAGE = 50


def encrypt_secrets(current: Pass, api: TenantApi) -> Result:
    plane, inside = current.plane, current.observed.inside
    if plane.unencrypted_after is None or current.keeps_kamaji_pods:
        return DONE
    if UNENCRYPTED not in current.keys.identity.encryption_keys:
        current.note(unencrypted_after=None)
        return DONE
    inside.encryption = _PENDING
    if not current.observed.is_rolled_out:
        return DONE
    done, refusal = [plane.unencrypted_after], None
    try:
        with connect(current, api) as client:
            refusal = _write_again(client, done, partial(explain, current, api))
    except KubeError:
        # A pass has only so much time inside a tenant, and the next one goes on from here.
        current.note(unencrypted_after=done[-1])
        return LOOK_AGAIN if len(done) > 1 else FAILED
    current.note(unencrypted_after=done[-1] if refusal else None)
    inside.encryption = ConditionState(False, "EncryptionRefused", refusal) if refusal else None
    return Result(again_in=timedelta(minutes=1)) if refusal else DONE


def _write_again(client: KubeClient, done: list[str], cause_of: Callable[[KubeError], str]) -> str | None:
    """Appends to `done` each `namespace/name` up to which all are encrypted. Returns the first refusal."""
    refusal = None
    names = sorted(f"{one['namespace']}/{one['name']}" for one in client.all_metadata(kinds.SECRET, _PAGE))
    for name in [name for name in names if name > done[-1]]:
        try:
            headers = {"Content-Type": "application/merge-patch+json"}
            client.call("PATCH", kinds.SECRET.path(*name.split("/", 1)), {"metadata": {}}, headers=headers)
        except RefusedError as error:
            if error.status != 404:
                refusal = refusal or f"The tenant does not let the Secret {name} be written again. {cause_of(error)}"
        if refusal is None:
            done.append(name)
    return refusal
