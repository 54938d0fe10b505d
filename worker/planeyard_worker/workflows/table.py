"""The parts that a workflow's table of stages is made of.

A `Wait` ends when a pass over the control plane sees what it waits for. A `Step` is run by the workflow's own job,
since it can take long. Either can be cut off at any point and made again.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_core.platform.database import Session
from planeyard_core.platform.vault import Vault
from planeyard_core.settings import WorkerSettings
from planeyard_core.spec.resource import VersionState
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.schemas import Stage, WorkflowKind
from planeyard_core.workflows.tables import WorkflowRow
from planeyard_worker.runtime.result import DONE, Result
from planeyard_worker.workflows.job import Job


@dataclass(frozen=True)
class Observation:
    """Holds what a pass has observed, as far as a stage can wait for it."""

    deployment: Document | None
    pods_stopped: bool
    is_at_rest: bool
    is_rolled_out: bool
    has_endpoint: bool
    """During a relocation, its endpoint leads to its new pods."""
    ready: ConditionState
    now: datetime


@dataclass(frozen=True)
class OnFailure:
    go_to: Stage | None = None
    """Without this, the workflow ends."""
    fails_operation: bool = True
    waits_for_pods: bool = True
    """The operation ends only once the pods run again, so that its caller finds the tenant as it was."""
    also: Callable[[Session, TenantRow, WorkflowRow], None] | None = None


FAIL = OnFailure()
FAIL_AT_ONCE = OnFailure(waits_for_pods=False)
END_ANYWAY = OnFailure(fails_operation=False)


@dataclass(frozen=True)
class _Row:
    name: Stage
    _: KW_ONLY
    then: Stage | None
    """With None, the workflow ends after this stage."""
    on_failure: OnFailure
    stops_pods: bool = False
    """No pod may run during this stage."""
    takes_slot: bool = False
    """Only PLANEYARD_MAX_COPIES workflows are in such stages at once."""


@dataclass(frozen=True, kw_only=True)
class Wait(_Row):
    """Waits for something that a pass observes. It fails if it lasts longer than an operation may."""

    until: Callable[[Observation], bool]
    behind: Callable[[Session, WorkflowRow], bool] | None = None
    """While this holds, other work goes first, and no deadline runs."""
    timeout: ConditionState | None = None
    """This is the cause of a failure, unless the pass has found one of its own."""
    patience: Callable[[Session, WorkflowRow, WorkerSettings], timedelta] | None = None
    """Returns how long it may last, if that is not as long as an operation."""
    also: Callable[[Session, TenantRow, Vault], None] | None = None
    """This is called in the transaction in which the wait ends well."""


@dataclass(frozen=True, kw_only=True)
class Step(_Row):
    """Runs a function in the workflow's job. It fails if the function still raises after a few tries."""

    run: Callable[[Job], timedelta | None]
    """It ends the stage with `job.completing`. Otherwise it runs again after the time that it returns, or when the
    workflow is marked due.
    """


@dataclass(frozen=True)
class Table:
    kind: WorkflowKind
    condition: ConditionState
    """This is the Ready condition while the workflow runs."""
    resource_state: VersionState
    """The TenantControlPlane shows this meanwhile as the status of its version."""
    stages: tuple[Wait | Step, ...]
    afterwards: Callable[[Job], Result] = lambda _: DONE
    """The job runs this once the workflow has ended, however it did."""

    def stage(self, name: Stage) -> Wait | Step:
        return next(stage for stage in self.stages if stage.name == name)
