"""Reads the values of a datastore's spec, which are inline or in Secrets."""

from base64 import b64decode

from planeyard_core.datastores.connection import inline_values
from planeyard_core.datastores.spec import DataStoreSpec
from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.models.base import Document
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.kinds import SECRET


def read_values(cluster: Applier, spec: DataStoreSpec) -> dict[str, bytes]:
    """Returns the values by path. Each Secret is read once, so that a certificate and its key match."""
    values, faults = inline_values(spec), []
    secrets: dict[str, Document | None] = {}
    for path, value in spec.values().items():
        if path in values or not (reference := value.secret_reference):
            continue
        secret_name = f"{reference.namespace}/{reference.name}"
        if secret_name not in secrets:
            secrets[secret_name] = cluster.get(SECRET.path(reference.namespace, reference.name))
        if (secret := secrets[secret_name]) is None:
            faults.append(FieldError(f"spec.{path}", f"there is no Secret {secret_name}"))
        elif reference.key_path not in secret.get("data", {}):
            faults.append(FieldError(f"spec.{path}", f"the Secret {secret_name} has no key '{reference.key_path}'"))
        else:
            values[path] = b64decode(secret["data"][reference.key_path])
    if faults:
        raise InvalidError.of(faults)
    return values
