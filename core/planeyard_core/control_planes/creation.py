"""Makes a control plane from a plan. It can be admitted and run before any tenant owns it, or without one."""

from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import select, true
from sqlalchemy.orm import Session, aliased

from planeyard_core.clusters.defaults import OFFERED_VERSIONS, defaults_of
from planeyard_core.clusters.repository import LIVING_CLUSTERS
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.keys import store_identity
from planeyard_core.control_planes.names import own_namespace, own_storage_name, store_with_names
from planeyard_core.control_planes.overrides import place_overrides
from planeyard_core.control_planes.placement import place_storage
from planeyard_core.control_planes.reservations import needs_reservations, reserve
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.errors import WrongStateError
from planeyard_core.pki.identity import Identity
from planeyard_core.plans.repository import plan_files
from planeyard_core.plans.tables import PLAN_FILES, PlanRow
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.spec.images import IMAGES
from planeyard_core.spec.security import PodSecurity
from planeyard_core.versions.repository import pin_images

_ANY_STORE = aliased(DataStoreRow, select(DataStoreRow).limit(1).subquery())
_OFFER = LIVING_CLUSTERS.add_columns(_ANY_STORE, OFFERED_VERSIONS).join(_ANY_STORE, true())
# Locks are taken in the order control plane, project, pool, warm control plane, places on clusters, datastore,
# reservations. An upload, a seed or a change of a cluster has an order of its own, so no placement may run beside it.
CREATIONS = "creations"


class Offer(NamedTuple):
    """Holds what a new control plane can be made from."""

    clusters: list[ClusterRow]
    any_store: DataStoreRow
    versions: list[str] | None


def load_offer(session: Session) -> Offer:
    if not (found := session.execute(_OFFER).all()):
        raise not_seeded()
    return Offer([cluster for cluster, _, _ in found], *found[0][1:])


def new_control_plane(
    offer: Offer, name: str, plan: PlanRow, cluster: ClusterRow, known_id: UUID | None = None
) -> ControlPlaneRow:
    """Returns a row that has the plan's limits, and not yet its spec. Nothing is stored or reserved."""
    plane_id = known_id or uuid4()
    plane = ControlPlaneRow(
        id=plane_id,
        cluster=cluster,
        namespace=own_namespace(name, plane_id),
        resource_name=name,
        node_ports={},
        overrides=[],
        # This datastore is a placeholder until `admit` chooses one.
        datastore=offer.any_store,
        storage_name=own_storage_name(plane_id),
        storage_user=own_storage_name(plane_id),
        plan_spec={},
        plan_pod_security=PodSecurity.RESTRICTED,
        defaults=defaults_of(cluster, offer.versions),
        images=IMAGES,
        phase=Phase.PROVISIONING,
        conditions=[],
        tenant=None,
    )
    copy_plan_limits(plane, plan)
    return plane


def copy_plan(plane: ControlPlaneRow, plan: PlanRow, vault: Vault) -> None:
    plane.plan_spec, plane.plan_pod_security = plan.spec, plan.pod_security
    plane.plan_manifests_id = plan.manifests_id
    files = plan_files(plan, vault)
    plane.sealed_plan_files = vault.seal(PLAN_FILES, plane.id, files) if files else None


def copy_plan_limits(plane: ControlPlaneRow, plan: PlanRow) -> None:
    plane.plan_egress_cidrs, plane.plan_storage_quota = plan.egress_cidrs, plan.storage_quota
    plane.plan_backup_schedule, plane.plan_edition = plan.backup_schedule, plan.edition


def admit(session: Session, vault: Vault, plane: ControlPlaneRow, plan: PlanRow, identity: Identity) -> None:
    """Stores a control plane whose spec is valid, with a datastore, its images, its reservations and its keys."""
    # Its query comes first, or it would flush the datastore's new count by itself.
    pin_images(session, plane)
    place_storage(session, plane, plan, spec_of(plane))
    plane.overrides = place_overrides(session, vault, plane, plane.datastore)
    plane.admitted_at = utc_now()
    store_with_names(session, plane)
    if needs_reservations(spec_of(plane)):
        reserve(session, plane)
    store_identity(session, vault, plane.id, identity)


def not_seeded() -> WrongStateError:
    message = "This installation has no plan or no datastore yet. Run `planeyard admin seed`."
    return WrongStateError("NotSeeded", message)
