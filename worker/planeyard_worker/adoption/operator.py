"""Finds Kamaji itself on the cluster, and puts its CRDs and its webhooks aside."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from planeyard_core.adoption.repository import save_displaced
from planeyard_core.manifests.crds import crds, is_ours
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge
from planeyard_core.platform.database import Database, utc_now
from planeyard_worker.adoption.report import Line, name_of
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.ownership import FIELD_MANAGER

_LEASES = ("kamaji.clastix.io", "799b98bc.clastix.io")
_WEBHOOK_PATH = re.compile("/(validate|mutate)-kamaji-clastix-io-")
# With this annotation cert-manager would write the CA of a conversion webhook, and our CRDs have none.
_INJECT_CA = "cert-manager.io/inject-ca-from"
_HELM_RELEASE = "meta.helm.sh/release-name"


def running_kamaji(client: KubeClient) -> list[str]:
    """Says how Kamaji shows that it runs. Its lease also gives away one that runs outside the cluster."""
    signs = []
    for deployment in client.all_items(kinds.DEPLOYMENT):
        commands = (
            container.get("command", [])[:1] for container in at_path(deployment, "spec.template.spec.containers")
        )
        if ["/kamaji"] in commands and (deployment["spec"]["replicas"] or at_path(deployment, "status.replicas")):
            signs.append(f"the Deployment {name_of(deployment)} has pods")
    for lease in (one for name in _LEASES for one in client.all_items(kinds.LEASE, fields=f"metadata.name={name}")):
        spec = lease.get("spec", {})
        if spec.get("holderIdentity") and spec.get("renewTime"):
            held_until = datetime.fromisoformat(spec["renewTime"]) + timedelta(
                seconds=spec.get("leaseDurationSeconds", 15)
            )
            signs += [f"the Lease {name_of(lease)} is held"] if held_until > utc_now() else []
    return signs


def take_over_crd(client: KubeClient, database: Database, kind: kinds.Kind, *, dry_run: bool) -> Iterator[Line]:
    """Replaces the schema in place, since deleting a CRD would delete every resource of its kind."""
    ours = next(crd for crd in crds() if crd["spec"]["names"]["kind"] == kind.name)
    live, subject = client.get(kinds.path_of(ours)), f"CRD {ours['metadata']['name']}"
    if live and is_ours(live):
        return
    notes = []
    if release := (at_path(live, "metadata.annotations") or {}).get(_HELM_RELEASE):
        notes.append(f"Uninstalling the Helm release '{release}' would delete it, and with it every {kind.name}.")
    if not dry_run and live:
        _save(database, live)
        metadata = merge(live["metadata"], ours["metadata"], {"annotations": {_INJECT_CA: None}})
        client.call("PUT", kinds.path_of(ours), ours | {"metadata": metadata}, query={"fieldManager": FIELD_MANAGER})
    elif not dry_run:
        Applier(client).apply(ours)
    yield Line(subject, f"{'would be ' if dry_run else ''}{'taken over' if live else 'installed'}", notes)


def remove_webhooks(client: KubeClient, database: Database, *, dry_run: bool) -> Iterator[Line]:
    """They refuse every change of a resource for as long as Kamaji is stopped."""
    for kind in (kinds.MUTATING_WEBHOOKS, kinds.VALIDATING_WEBHOOKS):
        for live in client.items(kind, None, ""):
            targets = (webhook["clientConfig"] for webhook in live.get("webhooks") or ())
            if any(_WEBHOOK_PATH.search(one.get("url") or at_path(one, "service.path") or "") for one in targets):
                if not dry_run:
                    _save(database, live)
                    Applier(client).delete(live)
                yield Line(f"{kind.name} {live['metadata']['name']}", "would be removed" if dry_run else "removed")


def _save(database: Database, live: Document) -> None:
    metadata = {key: live["metadata"][key] for key in ("name", "labels", "annotations") if key in live["metadata"]}
    with database.transaction() as session:
        save_displaced(session, merge(live, {"status": None}) | {"metadata": metadata})
