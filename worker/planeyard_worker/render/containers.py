"""The three containers of a control plane."""

from planeyard_core.models.base import Document
from planeyard_core.spec import reserved
from planeyard_core.spec.arguments import audit_log_folder
from planeyard_core.spec.security import container_context
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.flags import api_server_arguments, controller_manager_arguments, scheduler_arguments
from planeyard_worker.render.probes import render_probes

_TRUST = dict.fromkeys(reserved.CA_FOLDERS, reserved.CA_VOLUME)


def api_server(blueprint: Blueprint, advertised: str) -> Document:
    mounts = _read_only({reserved.PKI_FOLDER: reserved.PKI_VOLUME} | _TRUST)
    if blueprint.storage.uses_kine:
        mounts.append({"name": reserved.KINE_SOCKET_VOLUME, "mountPath": reserved.KINE_SOCKET_FOLDER})
    if blueprint.spec.konnectivity:
        mounts += _read_only({reserved.EGRESS_FOLDER: reserved.EGRESS_VOLUME})
        mounts.append({"name": reserved.KONNECTIVITY_SOCKET_VOLUME, "mountPath": reserved.KONNECTIVITY_SOCKET_FOLDER})
    if folder := audit_log_folder(blueprint.spec.control_plane.deployment):
        mounts.append({"name": reserved.AUDIT_LOG_VOLUME, "mountPath": folder})
    return _container(blueprint, reserved.API_SERVER, api_server_arguments(blueprint, advertised), mounts)


def scheduler(blueprint: Blueprint) -> Document:
    mounts = _read_only({reserved.CONFIG_FOLDER: reserved.SCHEDULER_VOLUME})
    return _container(blueprint, reserved.SCHEDULER, scheduler_arguments(blueprint), mounts)


def controller_manager(blueprint: Blueprint) -> Document:
    volumes = {
        reserved.CONFIG_FOLDER: reserved.CONTROLLER_MANAGER_VOLUME,
        reserved.PKI_FOLDER: reserved.CONTROLLER_MANAGER_PKI_VOLUME,
    }
    arguments = controller_manager_arguments(blueprint)
    return _container(blueprint, reserved.CONTROLLER_MANAGER, arguments, _read_only(volumes | _TRUST))


def _read_only(volumes: dict[str, str]) -> list[Document]:
    return [{"name": volume, "mountPath": path, "readOnly": True} for path, volume in volumes.items()]


def _container(
    blueprint: Blueprint, component: reserved.Component, arguments: list[str], mounts: list[Document]
) -> Document:
    deployment = blueprint.spec.control_plane.deployment
    registry, resources = deployment.registry_settings, getattr(deployment.resources, component.attribute)
    image = getattr(registry, f"{component.attribute}_image")
    return {
        "name": component.container,
        "image": f"{registry.registry}/{image}:{blueprint.spec.kubernetes.version}{registry.tag_suffix}",
        "command": [component.container],
        "args": arguments,
        "volumeMounts": [*getattr(deployment.additional_volume_mounts, component.attribute), *mounts],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": container_context(deployment, component),
        **({"resources": resources} if resources else {}),
        **render_probes(blueprint, component),
    }
