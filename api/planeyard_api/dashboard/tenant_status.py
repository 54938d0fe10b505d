"""These template filters put a tenant's conditions and operations into plain words."""

from typing import NamedTuple

from planeyard_api.dashboard.formatting import counted, tone, words
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.models import conditions
from planeyard_core.models.conditions import Condition
from planeyard_core.models.serving import STILL_SERVES
from planeyard_core.operations.schemas import Operation, OperationKind
from planeyard_core.pki.identity import KeyTarget
from planeyard_core.tenants.schemas import Tenant
from planeyard_core.workflows.schemas import Stage

# Each condition has one headline for when it is true, and one for when it is false.
HEADLINES = {
    conditions.READY: ("The control plane serves", "The control plane is not ready"),
    conditions.DATASTORE_READY: ("Its datastore answers", "Its datastore has a problem"),
    conditions.TENANT_OBJECTS_READY: ("Its addons and bindings are in place", "Its addons or bindings need repair"),
    conditions.MANIFESTS_APPLIED: ("Its plan's manifests are in place", "Its plan's manifests are not all in place"),
    conditions.AUTHENTICATION_READY: ("Its sign-on is set up", "Its sign-on has its former settings"),
    conditions.ROUTE_READY: ("Its route is served", "Its route is not served"),
    conditions.REACHABLE_FROM_PODS: ("Its pods can reach its API", "Its pods may not reach its API"),
    conditions.SPEC_ACCEPTED: ("Its spec is valid", "Its spec was refused"),
    conditions.WITHIN_QUOTA: ("It has room for more objects", "It is running out of storage"),
    conditions.WRITES_ALLOWED: ("Its writes are allowed", "Its writes are held back"),
    conditions.PAUSED: ("Planeyard leaves it alone", "Planeyard looks after it"),
    conditions.AUTHORITIES_VALID: ("Its CAs are valid", "A CA expires soon"),
    conditions.BACKED_UP: ("Its last scheduled backup is ready", "Its last scheduled backup failed"),
    conditions.ADOPTED: ("It runs the pods that Kamaji made", "It runs Planeyard's pods"),
    conditions.SECRETS_ENCRYPTED: ("Its Secrets are encrypted", "Some of its Secrets are not encrypted yet"),
    conditions.ON_DATASTORE: ("It is on the datastore that it names", "It is not on the datastore that it names"),
}
_STOP = ("Queued", "OldPodsStopping", "Done")
_TRANSFER = (Stage.QUEUED, Stage.PREPARING, Stage.STOPPING, Stage.COPYING, Stage.STARTING, Stage.CLEANING, "Done")
_ROLLBACK = (Stage.STOPPING_AGAIN, Stage.TAKING_BACK)
_ROTATION_PHASES = ((Stage.TRUSTING, Stage.SWITCHING, "Done"), (Stage.PREPARING, Stage.DROPPING, "Done"))
_RELOCATION = (
    *(Stage.QUEUED, Stage.PREPARING, Stage.STARTING),
    *(Stage.MOVING_ENDPOINT, Stage.STOPPING_OLD_PODS, Stage.ENDING_LOGIN, "Done"),
)
_STAGES: dict[OperationKind, tuple[str, ...]] = {
    **dict.fromkeys(OperationKind, ("Queued", "PodsStarting", "OldPodsStopping", "Done")),
    **dict.fromkeys(
        (OperationKind.CREATE, OperationKind.WAKE, OperationKind.RESUME, OperationKind.UNDELETE),
        ("Queued", "PodsStarting", "Done"),
    ),
    **dict.fromkeys((OperationKind.SLEEP, OperationKind.SUSPEND), _STOP),
    **dict.fromkeys((OperationKind.MOVE, OperationKind.RESTORE, OperationKind.RECOVER), _TRANSFER),
    OperationKind.RELOCATE: _RELOCATION,
    **dict.fromkeys((OperationKind.ADOPT, OperationKind.TRANSFER), ("Queued", "Done")),
    OperationKind.DELETE: ("Queued", "StoppingPods", "Done"),
}
_ROTATED = {"certificates": "certificates", KeyTarget.CA: "CA", KeyTarget.SERVICE_ACCOUNT_KEY: "service-account key"}
_NOT_SERVING = {
    Phase.PROVISIONING: "The control plane is starting",
    Phase.UPDATING: "A change is under way",
    Phase.DELETING: "The control plane is being deleted",
    **dict.fromkeys((Phase.SLEEPING, Phase.SUSPENDED), "The control plane is stopped"),
}
_SETTLED = (Phase.READY, Phase.SLEEPING, Phase.SUSPENDED)
# When one of these fails, the tenant goes on as it was. Any other change is tried on, and may still take effect.
_TAKEN_BACK = (OperationKind.MOVE, OperationKind.RESTORE, OperationKind.RELOCATE, OperationKind.ROTATE)


class Step(NamedTuple):
    label: str
    state: str


class Message(NamedTuple):
    text: str
    tone: str


def headline(condition: Condition, phase: Phase) -> Message:
    is_true = condition.status == "True"
    if condition.type == conditions.READY and not is_true:
        return _not_ready(phase, serves=condition.message.startswith(STILL_SERVES))
    text = HEADLINES.get(condition.type, (words(condition.type),) * 2)[not is_true]
    return Message(text, "warn" if condition.type == conditions.PAUSED else "good" if is_true else "bad")


def cause(condition: Condition) -> str:
    """Leaves out what the headline has said."""
    return condition.message.removeprefix(STILL_SERVES)


def _not_ready(phase: Phase, *, serves: bool) -> Message:
    if not serves:
        return Message(_NOT_SERVING.get(phase, HEADLINES[conditions.READY][1]), tone(phase))
    if phase in (Phase.PROVISIONING, Phase.UPDATING):
        return Message("Its API serves while the change is made", tone(phase))
    return Message("Its API still serves, but something is wrong", "warn")


def failure(tenant: Tenant) -> Message | None:
    """Says how the tenant stands after its last operation has failed."""
    if not (operation := tenant.operation) or not operation.error:
        return None
    noun, why = operation.kind.noun, operation.error.message.removeprefix(STILL_SERVES)
    if not operation.state.ended:
        return Message(f"Its {noun} has failed, and is being taken back: {why}", "bad")
    is_settled = tenant.status.phase in _SETTLED
    if operation.recovered_at:
        recovery = f"It has recovered: its {noun} had failed, and has taken effect since. The cause was: {why}"
        # A later outage has a cause of its own, which the conditions show.
        return Message(recovery, "good") if is_settled else None
    if is_settled and operation.kind in _TAKEN_BACK:
        return Message(f"Its {noun} failed, but the tenant has come through it. The cause was: {why}", "warn")
    return Message(f"Its {noun} failed: {why}", "bad")


def change(kind: str, target: str | None) -> str:
    """Names an operation, such as "Scale to 3 replicas"."""
    if target is None:
        return words(kind)
    match kind:
        case OperationKind.SCALE:
            return f"Scale to {counted(int(target), 'replica')}"
        case OperationKind.ROTATE:
            return f"Rotation of the {_ROTATED[target]}"
    noun = {OperationKind.MOVE.value: "the datastore ", OperationKind.RELOCATE.value: "the cluster "}.get(kind, "")
    return f"{words(kind)} to {noun}{target}"


def steps(operation: Operation) -> list[Step]:
    """Lists the usual stages of the operation's kind. Any other current stage is shown right after Queued."""
    stages = list(
        _TRANSFER if operation.stage in _TRANSFER[1:-1] and operation.kind == "create" else _STAGES[operation.kind]
    )
    if operation.stage in _ROLLBACK:
        stages = [*_TRANSFER[:-2], *_ROLLBACK, "Done"]
    if operation.kind == OperationKind.ROTATE:
        stages = next((list(phase) for phase in _ROTATION_PHASES if operation.stage in phase[:-1]), stages)
    if operation.stage not in stages:
        stages.insert(1, operation.stage)
    now = stages.index(operation.stage)
    return [
        Step(words(stage), "done" if at < now else "now" if at == now else "ahead") for at, stage in enumerate(stages)
    ]
