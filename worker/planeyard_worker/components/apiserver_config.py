"""Sign-on and auditing: the files that configure them, and the API server's flags for those."""

from planeyard_core.models.base import Document
from planeyard_core.pki.certificates import Subject
from planeyard_core.pki.identity import Identity, Keys
from planeyard_core.spec import reserved
from planeyard_core.spec.audit import AuditWebhook
from planeyard_core.spec.authentication import CONFIG_FLAG
from planeyard_worker.components.component import Component
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.audit import audit_policy, webhook_kubeconfig
from planeyard_worker.render.authentication import authentication_config, has_authentication_config
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import IssuerAndSubject, LeafName
from planeyard_worker.render.secrets import Part, Secrets, secret
from planeyard_worker.render.volumes import secret_files

_FOLDER = f"{reserved.OWN_FOLDER}/"


class ApiServerConfig(Component):
    def certificates(
        self, blueprint: Blueprint, addresses: Addresses, identity: Identity
    ) -> dict[str, IssuerAndSubject]:
        """The owner's webhook can tell the API server by this certificate. It has no rights in the tenant."""
        subject = Subject(f"planeyard:audit:{blueprint.tenant_id}")
        return {LeafName.AUDIT_WEBHOOK: (identity.issuer, subject)} if _webhook(blueprint) else {}

    def secrets(self, blueprint: Blueprint, addresses: Addresses, keys: Keys) -> Secrets:
        """Every file is always there, since pods that are being replaced may still mount it."""
        webhook = _webhook(blueprint)
        files = {
            reserved.AUTHENTICATION_FILE: authentication_config(blueprint),
            reserved.AUDIT_POLICY_FILE: audit_policy(blueprint.spec.audit_in_force),
            reserved.AUDIT_WEBHOOK_FILE: webhook_kubeconfig(webhook, keys.leaves[LeafName.AUDIT_WEBHOOK].pair)
            if webhook
            else "{}",
        }
        return secret(blueprint, Part.API_SERVER_CONFIG, files)


def _webhook(blueprint: Blueprint) -> AuditWebhook | None:
    audit = blueprint.spec.audit_in_force
    return audit.webhook if audit else None


def config_files(blueprint: Blueprint) -> Document:
    return secret_files(blueprint, Part.API_SERVER_CONFIG, *reserved.API_SERVER_FILES, folder=_FOLDER)


def config_flags(blueprint: Blueprint) -> dict[str, str]:
    folder, flags = f"{reserved.PKI_FOLDER}/{_FOLDER}", {}
    if has_authentication_config(blueprint.spec):
        flags[CONFIG_FLAG] = folder + reserved.AUTHENTICATION_FILE
    if blueprint.spec.audit_in_force:
        # The kubelet keeps and rotates the container's output, and the workers read it from there.
        flags |= {"audit-policy-file": folder + reserved.AUDIT_POLICY_FILE, "audit-log-path": "-"}
    if _webhook(blueprint):
        # By default a batch waits 30 s, and up to 10,000 events are lost with the pod.
        flags |= {
            "audit-webhook-config-file": folder + reserved.AUDIT_WEBHOOK_FILE,
            "audit-webhook-batch-max-wait": "1s",
        }
    return flags
