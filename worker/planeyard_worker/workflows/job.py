"""What a step of a workflow works with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from planeyard_core.control_planes.repository import get_control_plane
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.repository import end_workflow, enter_stage, running_workflow
from planeyard_core.workflows.schemas import Stage
from planeyard_core.workflows.tables import WorkflowRow
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.lease import Lease


class StageChangedError(Exception):
    """The workflow has ended or gone on meanwhile, so the step must stop."""


@dataclass(frozen=True)
class Job:
    """Holds the rows as they were when the job began."""

    context: Context
    lease: Lease
    tenant: TenantRow
    workflow: WorkflowRow
    next_stage: Stage | None

    @contextmanager
    def changing(self) -> Iterator[tuple[Session, TenantRow]]:
        """Opens a transaction, provided that the workflow is still in this stage."""
        with self.lease.transaction() as session:
            plane = get_control_plane(session, self.tenant.id)
            running = running_workflow(session, plane)
            if running is None or (running.id, running.stage) != (self.workflow.id, self.workflow.stage):
                raise StageChangedError
            yield session, plane.owner

    @contextmanager
    def completing(self) -> Iterator[tuple[Session, TenantRow]]:
        """Opens the transaction that ends this stage, so that its result and the next stage are stored together."""
        with self.changing() as (session, tenant):
            yield session, tenant
            enter_or_end(session, tenant, self.next_stage, utc_now() + self.context.operation_deadline)

    def complete(self) -> None:
        with self.completing():
            pass


def enter_or_end(session: Session, tenant: TenantRow, stage: Stage | None, deadline: datetime) -> None:
    """Enters that stage, or ends the workflow and gives its operation until `deadline`."""
    workflow = running_workflow(session, tenant.control_plane)
    assert workflow
    if stage:
        enter_stage(session, tenant, workflow, stage)
    else:
        end_workflow(session, tenant, deadline)
