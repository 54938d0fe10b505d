"""Helps components to mount single keys of Secrets, so that each container gets only what it needs."""

from planeyard_core.models.base import Document
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.secrets import Part

_GROUP_READABLE = 0o440


def secret_files(blueprint: Blueprint, part: Part, *keys: str, folder: str = "") -> Document:
    items = [{"key": key, "path": folder + key} for key in keys]
    return {"secret": {"name": blueprint.name_of(part), "items": items}}


def projected_volume(name: str, *sources: Document) -> Document:
    return {"name": name, "projected": {"defaultMode": _GROUP_READABLE, "sources": list(sources)}}


def socket_volume(name: str) -> Document:
    return {"name": name, "emptyDir": {"medium": "Memory"}}


def datastore_files(blueprint: Blueprint, folder: str = "") -> Document:
    login = ["server.crt", "server.key"] if blueprint.storage.has_client_certificate() else []
    return secret_files(blueprint, Part.DATASTORE_CERTIFICATE, "ca.crt", *login, folder=folder)


def read_only_mounts(volumes: dict[str, str]) -> list[Document]:
    """`volumes` has the name of a volume for each path."""
    return [{"name": volume, "mountPath": path, "readOnly": True} for path, volume in volumes.items()]
