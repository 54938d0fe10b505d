"""Makes a digest of all that the pod template is rendered from.

A control plane keeps its template for as long as this digest stays the same, so new rendering code restarts nobody.
For the same reason, the digest of the same inputs must never change.
"""

import hashlib
import json
from datetime import datetime

from planeyard_core.pki.identity import Identity, Keys
from planeyard_core.spec.restarts import pod_inputs
from planeyard_worker.components.admin_kubeconfig import ADMIN_LEAVES
from planeyard_worker.render.addresses import Addresses, node_proxy_of
from planeyard_worker.render.blueprint import Blueprint, Storage
from planeyard_worker.render.certificates import LeafName


def pod_inputs_digest(
    blueprint: Blueprint, addresses: Addresses, keys: Keys, files_checksum: str | None, refreshed_at: datetime | None
) -> str:
    inputs = {
        "spec": pod_inputs(blueprint.spec),
        "name": blueprint.name,
        "podSecurity": blueprint.pod_security,
        "images": blueprint.images,
        "probesBlocked": blueprint.probes_blocked,
        "advertised": addresses.advertised,
        "hasNodeProxy": bool(node_proxy_of(blueprint, addresses)),
        "takesAnyStoreName": not blueprint.storage.access.verifies_hostname,
        "storage": _storage(blueprint.storage, keys),
        "overrides": blueprint.storage.overrides,
        "identity": _identity(keys.identity),
        "leaves": {name: leaf.pair.certificate for name, leaf in keys.leaves.items() if name not in ADMIN_LEAVES},
        "files": files_checksum,
        "refreshedAt": refreshed_at and refreshed_at.timestamp(),
    }
    # What is not set is left out, so that adding an optional input changes no digest.
    given = {name: value for name, value in inputs.items() if value}
    return hashlib.sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()


def _storage(storage: Storage, keys: Keys) -> list[object]:
    """Leaves out the workers' own login to the datastore, which no pod has."""
    access, certificate = storage.access, storage.client_certificate(keys.leaves.get(LeafName.DATASTORE))
    return [
        *(storage.datastore, storage.name, access.driver, access.endpoints, access.ca_bundle),
        *(storage.login(keys.identity.datastore_password), certificate and certificate.certificate),
        *(access.compaction_seconds, access.sqlite and access.sqlite.document()),
    ]


def _identity(identity: Identity) -> list[object]:
    return [
        [ca.certificate for ca in identity.cas],
        [ca.certificate for ca in identity.front_proxy_cas],
        [key.public_key for key in identity.service_account_keys],
        identity.encryption_keys,
    ]
