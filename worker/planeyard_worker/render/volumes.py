from collections.abc import Iterable

from planeyard_core.models.base import Document
from planeyard_core.spec import reserved
from planeyard_core.spec.arguments import audit_log_folder
from planeyard_core.spec.rules.pod import added_containers
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.secrets import Part
from planeyard_worker.render.sqlite import data_volume

_GROUP_READABLE = 0o440


def render_volumes(blueprint: Blueprint) -> list[Document]:
    """The API server faces the world, so it gets no CA key; the controller manager gets no datastore login."""

    def source(part: Part, *keys: str, folder: str = "") -> Document:
        items = [{"key": key, "path": folder + key} for key in keys]
        return {"secret": {"name": blueprint.name_of(part), "items": items}}

    def volume(name: str, sources: Iterable[Document]) -> Document:
        return {"name": name, "projected": {"defaultMode": _GROUP_READABLE, "sources": list(sources)}}

    front_proxy_ca = source(Part.FRONT_PROXY_CA, "front-proxy-ca.crt")
    api_server_files = [
        source(Part.CA, "ca.crt"),
        front_proxy_ca,
        source(Part.SERVICE_ACCOUNT, "sa.pub", "sa.key"),
        source(Part.API_SERVER, "apiserver.crt", "apiserver.key"),
        source(Part.KUBELET_CLIENT, "apiserver-kubelet-client.crt", "apiserver-kubelet-client.key"),
        source(Part.FRONT_PROXY_CLIENT, "front-proxy-client.crt", "front-proxy-client.key"),
        source(Part.ENCRYPTION_CONFIG, "encryption.yaml"),
    ]
    storage, for_kine = blueprint.storage, list[Document]()
    login = ["ca.crt", *(["server.crt", "server.key"] if storage.has_client_certificate() else [])]
    if storage.uses_kine:
        for_kine.append({"name": reserved.KINE_SOCKET_VOLUME, "emptyDir": {"medium": "Memory"}})
        if storage.access.ca_bundle:
            for_kine.append(volume(reserved.KINE_CERTIFICATES_VOLUME, [source(Part.DATASTORE_CERTIFICATE, *login)]))
        if storage.access.sqlite:
            for_kine.append(data_volume(blueprint))
    else:
        api_server_files.append(source(Part.DATASTORE_CERTIFICATE, *login, folder="etcd/"))
    signer_files = [
        source(Part.CA, "ca.crt", "ca.key"),
        front_proxy_ca,
        source(Part.SERVICE_ACCOUNT, "sa.key"),
    ]
    deployment = blueprint.spec.control_plane.deployment
    mounts = [mount for mounts in deployment.additional_volume_mounts.document().values() for mount in mounts]
    mounts += [mount for added in added_containers(deployment).values() for mount in added.get("volumeMounts", ())]
    aliases = [name for name in reserved.CA_VOLUME_ALIASES if any(mount["name"] == name for mount in mounts)]
    audit_log: list[Document] = [{"name": reserved.AUDIT_LOG_VOLUME, "emptyDir": {}}]
    tunnel_files = [
        source(Part.KONNECTIVITY_CERTIFICATE, "tls.crt", "tls.key"),
        source(Part.KONNECTIVITY_KUBECONFIG, "konnectivity-server.conf"),
    ]
    for_konnectivity: list[Document] = [
        {"name": reserved.KONNECTIVITY_SOCKET_VOLUME, "emptyDir": {"medium": "Memory"}},
        {"name": reserved.EGRESS_VOLUME, "configMap": {"name": blueprint.name_of(reserved.EGRESS_CONFIG)}},
        volume(reserved.KONNECTIVITY_VOLUME, tunnel_files),
    ]
    return [
        *deployment.additional_volumes,
        *for_kine,
        *(for_konnectivity if blueprint.spec.konnectivity else ()),
        *(audit_log if audit_log_folder(deployment) else ()),
        volume(reserved.PKI_VOLUME, api_server_files),
        *(volume(name, [source(Part.CA, "ca.crt")]) for name in (reserved.CA_VOLUME, *aliases)),
        volume(reserved.CONTROLLER_MANAGER_PKI_VOLUME, signer_files),
        volume(reserved.SCHEDULER_VOLUME, [source(Part.SCHEDULER_KUBECONFIG, "scheduler.conf")]),
        volume(
            reserved.CONTROLLER_MANAGER_VOLUME,
            [source(Part.CONTROLLER_MANAGER_KUBECONFIG, "controller-manager.conf")],
        ),
    ]
