"""What the containers of the API server, the scheduler and the controller manager have in common."""

from planeyard_core.models.base import Document
from planeyard_core.spec import reserved
from planeyard_core.spec.security import container_context
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.probes import render_probes

CA_MOUNTS = dict.fromkeys(reserved.CA_FOLDERS, reserved.CA_VOLUME)


def program_container(
    blueprint: Blueprint, program: reserved.Program, arguments: list[str], mounts: list[Document]
) -> Document:
    deployment = blueprint.spec.control_plane.deployment
    registry, resources = deployment.registry_settings, getattr(deployment.resources, program.attribute)
    image = getattr(registry, f"{program.attribute}_image")
    return {
        "name": program.container,
        "image": f"{registry.registry}/{image}:{blueprint.spec.kubernetes.version}{registry.tag_suffix}",
        "command": [program.container],
        "args": arguments,
        "volumeMounts": [*getattr(deployment.additional_volume_mounts, program.attribute), *mounts],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": container_context(deployment, program),
        **({"resources": resources} if resources else {}),
        **render_probes(blueprint, program),
    }
