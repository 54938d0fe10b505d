"""Follows the KubeconfigGenerator resources, and reports on them. The passes over the tenants write the Secrets."""

from datetime import timedelta

from planeyard_core.clusters.repository import first_cluster, wake_control_planes_on
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.errors import InvalidError, WrongStateError
from planeyard_core.generators.repository import outcomes_of, store_generators
from planeyard_core.manifests.resources import causes_of, read_generator
from planeyard_core.models.base import Document
from planeyard_core.platform import work
from planeyard_core.platform.database import Session
from planeyard_core.platform.tables import WorkKind
from planeyard_core.spec.generator import GeneratorFault, GeneratorStatus
from planeyard_core.spec.resource import is_paused
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import DONE, FAILED, Result

_RECOUNT = timedelta(minutes=1)
_MOST_FAULTS = 100


class GeneratorsController(Controller):
    kind = WorkKind.GENERATORS

    def hold(self, session: Session, claim: work.Claim) -> None:
        work.renew(session, claim)

    def reconcile(self, lease: Lease) -> Result:
        with lease.transaction() as session:
            row = first_cluster(session)
        if row is None or row.deleted_at:
            return DONE
        try:
            return self._follow(lease, row)
        except (KubeError, WrongStateError):
            return FAILED

    def _follow(self, lease: Lease, row: ClusterRow) -> Result:
        home = self.context.clusters.unless_down(row)
        cluster = Applier(home.identity.guarded_client(lease.renew, row.uid))
        resources = cluster.items(kinds.GENERATOR, None, "") if home.crds.is_installed(kinds.GENERATOR) else {}
        faults = {name: _fault(live) for name, live in resources.items()}
        generators = [
            {"name": name, "spec": None if faults[name] or is_paused(live) else live["spec"]}
            for name, live in sorted(resources.items())
        ]
        if generators != row.generators:
            with lease.transaction() as session:
                store_generators(session, row.id, generators)
            # This is done without the lease's lock, which a control plane's pass takes after its own.
            with self.context.database.transaction() as session:
                wake_control_planes_on(session, row.id)
        for name, live in resources.items():
            if not is_paused(live):
                with lease.transaction() as session:
                    outcomes = outcomes_of(session, name)
                cluster.replace(live, "status", _status(live, outcomes, faults[name]))
        return Result(again_in=_RECOUNT if resources else None)


def _fault(live: Document) -> str | None:
    try:
        read_generator(live)
    except InvalidError as error:
        return causes_of(error)
    return None


def _status(live: Document, outcomes: dict[str, str], own_fault: str | None) -> Document:
    causes = ({live["metadata"]["name"]: own_fault} if own_fault else {}) | outcomes
    errors = [GeneratorFault(resource=name, message=cause) for name, cause in causes.items() if cause]
    status = GeneratorStatus(
        resources=len(outcomes),
        available_resources=sum(not cause for cause in outcomes.values()),
        errors=errors[:_MOST_FAULTS] or None,
        observed_generation=live["metadata"]["generation"],
    )
    return status.model_dump(exclude_none=True)
