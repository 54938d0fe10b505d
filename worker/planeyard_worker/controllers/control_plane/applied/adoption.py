"""Decides which existing objects a resource applied with kubectl may take over in the namespace that it shares."""

from dataclasses import replace
from typing import NoReturn

from planeyard_core.control_planes.keys import open_identity
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.pki.certificates import KeyPair, authority_fault, signing_key_from
from planeyard_core.pki.identity import Identity
from planeyard_core.spec.resource import KIND
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.kamaji import is_its_own
from planeyard_worker.kube.ownership import was_written_by_us
from planeyard_worker.render.blueprint import NAME_LABEL, tenant_of
from planeyard_worker.render.secrets import Part, texts_of
from planeyard_worker.render.service import node_ports_of


def may_overwrite(current: Pass, live: Document) -> bool:
    if owner := tenant_of(live):
        return owner == str(current.plane.id)
    if is_its_own(current.plane, live):
        return True
    if live["kind"] == kinds.SERVICE.name:
        return _is_made_ahead(current.plane, live) or was_written_by_us(live)
    if live["kind"] != "Secret" or current.sealed_keys is None:
        return was_written_by_us(live)
    # An adopted Secret holds a key that is the control plane's now. Overwriting any other key would lose it.
    identity = open_identity(current.sealed_keys, current.vault)
    ours = {pair.private_key for pair in (*identity.cas, *identity.front_proxy_cas)}
    ours |= {key.private_key for key in identity.service_account_keys}
    texts = texts_of(live).values()
    keys = {*texts, *(key.private_key for text in texts if (key := signing_key_from(text)))}
    # For a datastore without TLS, Kamaji leaves an empty Secret with no label and no owner.
    is_empty = not texts and live["metadata"]["name"] == _name(current.plane, Part.DATASTORE_CERTIFICATE)
    return bool(ours & keys) or was_written_by_us(live) or is_empty


def _is_made_ahead(plane: ControlPlaneRow, service: Document) -> bool:
    """Says whether the Service only holds an address or a port for the tenant, and serves nothing else."""
    metadata, spec = service["metadata"], service["spec"]
    if metadata.get("ownerReferences") or tenant_of(service) or metadata["name"] != plane.resource_name:
        return False
    if spec.get("clusterIP") in (None, "None") or (metadata["namespace"], metadata["name"]) == (
        "default",
        "kubernetes",
    ):
        return False
    return not spec.get("selector") or spec["selector"].get(NAME_LABEL) == plane.resource_name


def node_ports_made_ahead(current: Pass) -> dict[str, int]:
    """Returns the node ports of a Service that was there before the resource, by the names that ours have."""
    service = current.cluster.get(kinds.SERVICE.path(current.plane.namespace, current.plane.resource_name))
    return node_ports_of(service) if service and may_overwrite(current, service) else {}


def require_no_storage(current: Pass, resource: Document) -> None:
    """Ends the pass over a resource that has its data somewhere already, and must not start empty."""
    config = current.cluster.get(
        kinds.SECRET.path(current.plane.namespace, _name(current.plane, Part.DATASTORE_CONFIG))
    )
    is_kamajis = config and not (tenant_of(config) or _is_garbage(config, resource["metadata"]["uid"]))
    if (is_kamajis and "DB_SCHEMA" in texts_of(config or {})) or at_path(resource, "status.storage.setup.schema"):
        message = (
            "It has data from Kamaji, or from before Planeyard's database was restored, and is left as it is. "
            "`planeyard admin adopt` takes it over, or says what stands in the way."
        )
        raise NotReadyError("AwaitsAdoption", message)


def first_identity(current: Pass) -> Identity:
    """Makes a new control plane's keys, adopting any CA or signing key that is in a Secret already.

    A Secret that is unfit ends the pass, and is never replaced.
    """
    identity = Identity.generate(current.now)
    if ca := _authority(current, Part.CA, "ca"):
        identity = replace(identity, cas=(ca,))
    if ca := _authority(current, Part.FRONT_PROXY_CA, "front-proxy-ca"):
        identity = replace(identity, front_proxy_cas=(ca,))
    if (data := _read(current, Part.SERVICE_ACCOUNT)) is not None:
        key = signing_key_from(data.get("sa.key", ""))
        if key is None:
            _refuse(current, Part.SERVICE_ACCOUNT, "sa.key is not an unencrypted RSA or EC key in PEM")
        identity = replace(identity, service_account_keys=(key,))
    return identity


def brought_ca_key(current: Pass, resource: Document) -> str | None:
    """Returns the key in the resource's CA Secret, unless that Secret is garbage left by an earlier resource."""
    secret = current.cluster.get(kinds.SECRET.path(current.plane.namespace, _name(current.plane, Part.CA)))
    if secret is None or _is_garbage(secret, resource["metadata"]["uid"]):
        return None
    texts = texts_of(secret)
    return texts.get("ca.key", texts.get("tls.key", "")).strip()


def _is_garbage(secret: Document, resource_uid: str | None) -> bool:
    owners = [one for one in secret["metadata"].get("ownerReferences", ()) if one["kind"] == KIND]
    return "deletionTimestamp" in secret["metadata"] or any(owner["uid"] != resource_uid for owner in owners)


def _authority(current: Pass, part: Part, stem: str) -> KeyPair | None:
    data = _read(current, part)
    if data is None:
        return None
    stem = stem if f"{stem}.key" in data else "tls"
    pair = KeyPair(data.get(f"{stem}.crt", "").strip() + "\n", data.get(f"{stem}.key", ""))
    if fault := authority_fault(pair, current.now):
        _refuse(current, part, fault)
    return pair


def _read(current: Pass, part: Part) -> dict[str, str] | None:
    secret = current.cluster.get(kinds.SECRET.path(current.plane.namespace, _name(current.plane, part)))
    if secret is None:
        return None
    if tenant_of(secret) not in (None, str(current.plane.id)):
        if _is_garbage(secret, current.plane.resource_uid):
            raise NotReadyError(
                "Recreating", "Waiting for an earlier resource's objects to be collected.", watched=False
            )
        _refuse(current, part, "it is another tenant's")
    return texts_of(secret)


def _name(plane: ControlPlaneRow, part: Part) -> str:
    return f"{plane.resource_name}-{part}"


def _refuse(current: Pass, part: Part, cause: str) -> NoReturn:
    message = f"The Secret {_name(current.plane, part)} cannot be adopted: {cause}. Mend it or delete it."
    raise NotReadyError("SecretUnfit", message, watched=False)
