"""Reads a control plane's keys and certificates from its Secrets."""

import json
import secrets
from base64 import b64decode
from collections.abc import Mapping
from dataclasses import replace

import yaml

from planeyard_core.models.merge import at_path
from planeyard_core.pki.certificates import KeyPair, authority_fault, certificates_in, signing_key_from
from planeyard_core.pki.identity import AS_FOUND, UNENCRYPTED, Identity, Leaf, Leaves, new_encryption_key
from planeyard_core.platform.database import utc_now
from planeyard_core.spec import reserved
from planeyard_worker.adoption.report import ObstacleError
from planeyard_worker.render.certificates import LeafName
from planeyard_worker.render.secrets import Part

_PAIRS = {
    LeafName.API_SERVER: (Part.API_SERVER, LeafName.API_SERVER),
    LeafName.KUBELET_CLIENT: (Part.KUBELET_CLIENT, LeafName.KUBELET_CLIENT),
    LeafName.FRONT_PROXY_CLIENT: (Part.FRONT_PROXY_CLIENT, LeafName.FRONT_PROXY_CLIENT),
    LeafName.DATASTORE: (Part.DATASTORE_CERTIFICATE, "server"),
    LeafName.KONNECTIVITY: (Part.KONNECTIVITY_CERTIFICATE, "tls"),
}
_KUBECONFIGS = {
    LeafName.ADMIN: (Part.ADMIN_KUBECONFIG, "admin.conf"),
    LeafName.SUPER_ADMIN: (Part.ADMIN_KUBECONFIG, "super-admin.conf"),
    LeafName.CONTROLLER_MANAGER: (Part.CONTROLLER_MANAGER_KUBECONFIG, "controller-manager.conf"),
    LeafName.SCHEDULER: (Part.SCHEDULER_KUBECONFIG, "scheduler.conf"),
    LeafName.AUDIT_WEBHOOK: (Part.API_SERVER_CONFIG, reserved.AUDIT_WEBHOOK_FILE),
}
Texts = Mapping[Part, Mapping[str, str]]
"""Has the files of each of its Secrets. One that is missing has none."""


def read_identity(texts: Texts, *, has_own_login: bool, is_unencrypted: bool) -> Identity:
    """`is_unencrypted` says that Kamaji has stored its Secrets, and that the spec has no encryption of its own."""
    ca, signing = _authority(texts, Part.CA, "ca"), texts[Part.SERVICE_ACCOUNT]
    if (key := signing_key_from(signing.get("sa.key", ""))) is None or key.public_key.strip() not in signing.get(
        "sa.pub", ""
    ):
        raise ObstacleError(f"Its Secret {Part.SERVICE_ACCOUNT} is missing, or has no matching sa.key and sa.pub.")
    # What follows the API server's own certificate is the CA's chain from a rotation.
    chain = "".join(certificates_in(texts[Part.API_SERVER].get("apiserver.crt", ""))[1:])
    config = texts[Part.DATASTORE_CONFIG]
    password = config.get("DB_PASSWORD" if has_own_login else "CHECKSUM_SALT") or secrets.token_hex(24)
    return Identity(
        cas=(replace(ca, chain=chain),),
        front_proxy_cas=(_authority(texts, Part.FRONT_PROXY_CA, "front-proxy-ca"),),
        service_account_keys=(replace(key, public_key=signing["sa.pub"]),),
        datastore_password=password,
        encryption_keys=_encryption_keys(texts) or (*([UNENCRYPTED] if is_unencrypted else ()), new_encryption_key()),
    )


def _authority(texts: Texts, part: Part, stem: str) -> KeyPair:
    pair = KeyPair(texts[part].get(f"{stem}.crt", "").strip() + "\n", texts[part].get(f"{stem}.key", ""))
    if fault := authority_fault(pair, utc_now()) if texts[part] else "it is missing":
        raise ObstacleError(f"Its Secret {part} cannot be used: {fault}.")
    return pair


def _encryption_keys(texts: Texts) -> tuple[str, ...]:
    if not (config := texts[Part.ENCRYPTION_CONFIG].get("encryption.yaml")):
        return ()
    providers = json.loads(config)["resources"][0]["providers"]
    return tuple(
        key["secret"] for one in providers for key in at_path(one, "secretbox.keys") or [{"secret": UNENCRYPTED}]
    )


def read_leaves(texts: Texts) -> Leaves:
    pairs = {
        name: KeyPair(texts[part].get(f"{stem}.crt", ""), texts[part].get(f"{stem}.key", ""))
        for name, (part, stem) in _PAIRS.items()
    }
    # HAProxy has its certificate and its key in one file.
    both = "".join(texts[Part.PROXY_CERTIFICATE].values())
    pairs[LeafName.PROXY] = KeyPair(certificate := "".join(certificates_in(both)), both.replace(certificate, ""))
    for name, (part, file) in _KUBECONFIGS.items():
        config = yaml.load(texts[part].get(file, "{}"), yaml.CSafeLoader)
        for user in at_path(config, "users") or ():
            pairs[name] = KeyPair(
                *(b64decode(user["user"][f"client-{one}-data"]).decode() for one in ("certificate", "key"))
            )
    return {name: Leaf(pair, AS_FOUND) for name, pair in pairs.items() if certificates_in(pair.certificate)}
