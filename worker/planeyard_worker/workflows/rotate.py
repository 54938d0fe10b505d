"""Replaces the CA or the service-account key. Each stage is one rollout of the pods, with other keys than the last.

The phase `start` begins at the first stage, and `complete` at the third. A stage that fails leaves keys that work
together, so nothing is taken back.
"""

from collections.abc import Callable

from planeyard_core.models.conditions import ConditionState
from planeyard_core.pki.identity import KeyTarget
from planeyard_core.platform.database import Session
from planeyard_core.platform.vault import Vault
from planeyard_core.rotations.repository import KeyRotator
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.schemas import Stage, WorkflowKind
from planeyard_worker.workflows.table import FAIL_AT_ONCE, Observation, Table, Wait


def _has_rolled_out(seen: Observation) -> bool:
    return seen.is_rolled_out


def _table(kind: WorkflowKind, target: KeyTarget, noun: str) -> Table:
    def rollout(stage: Stage, step: Callable[[KeyRotator], None], then: Stage | None) -> Wait:
        def also(session: Session, tenant: TenantRow, vault: Vault) -> None:
            step(KeyRotator(session, vault, tenant, target))

        return Wait(stage, until=_has_rolled_out, also=also, then=then, on_failure=FAIL_AT_ONCE)

    return Table(
        kind,
        ConditionState(False, "Rotating", f"Its {noun} is being rotated. It serves meanwhile."),
        resource_state="Ready",
        stages=(
            rollout(Stage.TRUSTING, KeyRotator.switch, then=Stage.SWITCHING),
            rollout(Stage.SWITCHING, KeyRotator.note_in_use, then=None),
            # This replaces pods only if they still show certificates of the old CA.
            rollout(Stage.PREPARING, KeyRotator.drop, then=Stage.DROPPING),
            rollout(Stage.DROPPING, KeyRotator.note_dropped, then=None),
        ),
    )


ROTATE_CA = _table(WorkflowKind.ROTATE_CA, KeyTarget.CA, "CA")
ROTATE_SERVICE_ACCOUNT_KEY = _table(
    WorkflowKind.ROTATE_SERVICE_ACCOUNT_KEY, KeyTarget.SERVICE_ACCOUNT_KEY, "service-account key"
)
