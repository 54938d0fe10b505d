"""The kine sidecar, which shows a SQL or NATS store to the API server as etcd, on a socket that only this pod has."""

from urllib.parse import quote

from planeyard_core.datastores.spec import Driver
from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge
from planeyard_core.spec import reserved
from planeyard_core.spec.security import kine_context
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.flags import KINE_SOCKET, join_flags
from planeyard_worker.render.sqlite import folder_name

_ENDPOINT = "KINE_ENDPOINT"
# Ten tenants then fit a PostgreSQL server with the default max_connections. With 1 the API server never starts.
_CONNECTIONS = "8"


def datastore_config(blueprint: Blueprint, own_password: str) -> dict[str, str]:
    storage, access = blueprint.storage, blueprint.storage.access
    is_nats = access.driver == Driver.NATS
    user, password = (access.username, access.password) if is_nats else (storage.user, own_password)
    address = access.endpoints[0] if storage.uses_kine and access.endpoints else ""
    config = {"DB_CONNECTION_STRING": address, "DB_SCHEMA": storage.name, "DB_USER": user, "DB_PASSWORD": password}
    if is_nats:
        # The checksum is public, and the store's password may be short.
        config["CHECKSUM_SALT"] = own_password
    if storage.uses_kine:
        config[_ENDPOINT] = _endpoint(access.driver, address, storage.name, user, password)
    return config


def _endpoint(driver: Driver, address: str, name: str, user: str, password: str) -> str:
    if driver == Driver.POSTGRESQL:
        # kine folds the path to lower case, and leaves the parameter alone.
        return f"postgres://{quote(user, safe='')}:{quote(password, safe='')}@{address}/{name}?dbname={name}"
    if driver == Driver.MYSQL:
        return f"mysql://{user}:{password}@tcp({address})/{name}"
    if driver == Driver.NATS:
        # Without noEmbed, released images start a server of their own.
        return f"nats://{f'{user}:{password}@' if user else ''}{address}?noEmbed&bucket={name}"
    return f"sqlite://{reserved.KINE_DATA_FOLDER}/kine.db?_journal=WAL&_busy_timeout=30000&_txlock=immediate"


def kine(blueprint: Blueprint) -> Document:
    """A native sidecar, so it starts before the API server and stops after it."""
    deployment, storage = blueprint.spec.control_plane.deployment, blueprint.storage
    flags = {
        "listen-address": KINE_SOCKET,
        "metrics-bind-address": "0",
        # The API server leads compaction; two compactors would race.
        "compact-interval": "0",
        "datastore-max-open-connections": _CONNECTIONS,
        "datastore-max-idle-connections": _CONNECTIONS,
        # How late another replica's writes are seen. One value for any count, so that scaling restarts nothing.
        "datastore-poll-interval": "250ms",
    }
    source = {"secretKeyRef": {"name": blueprint.name_of("datastore-config"), "key": _ENDPOINT}}
    variables: list[Document] = [{"name": _ENDPOINT, "valueFrom": source}]
    mounts: list[Document] = [{"name": reserved.KINE_SOCKET_VOLUME, "mountPath": reserved.KINE_SOCKET_FOLDER}]
    folder = reserved.KINE_CERTIFICATES_FOLDER
    if storage.access.ca_bundle:
        flags["ca-file"] = f"{folder}/ca.crt"
        mounts.append({"name": reserved.KINE_CERTIFICATES_VOLUME, "mountPath": folder, "readOnly": True})
    if storage.has_client_certificate():
        flags |= {"cert-file": f"{folder}/server.crt", "key-file": f"{folder}/server.key"}
    if storage.access.driver == Driver.SQLITE:
        data = {"name": reserved.KINE_DATA_VOLUME, "mountPath": reserved.KINE_DATA_FOLDER}
        mounts.append(data | {"subPath": folder_name(blueprint)})
        # Without a temporary folder some concurrent writes fail with a disk error.
        variables.append({"name": "SQLITE_TMPDIR", "value": reserved.KINE_DATA_FOLDER})

    given = deployment.kine
    named = {variable["name"] for variable in given.get("env", ())}
    ours = {
        "name": reserved.KINE,
        "image": blueprint.images["kine"],
        "command": ["/bin/kine"],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "resources": deployment.resources.kine,
    }
    return merge({}, ours, {key: value for key, value in given.items() if value != ""}) | {
        "restartPolicy": "Always",
        "args": join_flags(flags, [*given.get("args", ()), *deployment.extra_args.kine]),
        "env": [*(variable for variable in variables if variable["name"] not in named), *given.get("env", ())],
        "volumeMounts": [*given.get("volumeMounts", ()), *mounts],
        "securityContext": kine_context(deployment),
    }
