"""Reads from the default plan what a pod that checks the cluster needs, so that it runs wherever tenants do."""

from uuid import uuid4

from sqlalchemy.orm import Session

from planeyard_core.clusters.defaults import cluster_defaults
from planeyard_core.clusters.schemas import CheckPodSettings
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.plans.repository import plan_files
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.named import living
from planeyard_core.platform.vault import Vault
from planeyard_core.spec.files import pull_secrets_among
from planeyard_core.spec.images import HAPROXY
from planeyard_core.spec.merging.layers import effective_spec
from planeyard_core.versions.repository import images_for


def check_pod_settings(session: Session, vault: Vault, cluster: ClusterRow) -> CheckPodSettings:
    """If the default plan is not for this cluster, the first that is takes its place."""
    plans = session.scalars(living(PlanRow).order_by(~PlanRow.is_default, PlanRow.name))
    plan = next((plan for plan in plans if plan.may_use(cluster.name)), PlanRow(id=uuid4(), spec={}))
    spec, files = (
        effective_spec(cluster_defaults(session, [cluster.name]), plan.spec, {}, plan.id),
        plan_files(plan, vault),
    )
    return CheckPodSettings(
        image=images_for(session, spec.kubernetes.version)[HAPROXY],
        deployment=spec.control_plane.deployment,
        namespace_labels=cluster.settings.get("namespaceLabels", {}),
        pull_secrets={name: files.secrets[name].encoded() for name in pull_secrets_among(files, spec)},
    )
