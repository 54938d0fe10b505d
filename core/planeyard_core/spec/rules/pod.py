"""Checks sidecars, volumes and mounts for what their schema allows, but Kubernetes or our own containers would not."""

from collections.abc import Collection, Iterator, Sequence

from planeyard_core.errors import FieldError
from planeyard_core.models.base import Document, clip
from planeyard_core.models.quantities import parse_quantity
from planeyard_core.models.text import is_dns_label, is_port_name
from planeyard_core.spec import TenantControlPlaneSpec, reserved
from planeyard_core.spec.arguments import plain_path
from planeyard_core.spec.deployment import DeploymentSpec
from planeyard_core.spec.rules.common import DEPLOYMENT, repeats

_NOT_A_LABEL = "must be a DNS label: at most 63 lower-case letters, digits and '-'"
_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_PROBE_ACTIONS = ("exec", "grpc", "httpGet", "tcpSocket")


def added_containers(deployment: DeploymentSpec) -> dict[str, Document]:
    """Returns the spec's sidecars and init containers, by the field path of each."""
    lists = {
        "additionalInitContainers": deployment.additional_init_containers,
        "additionalContainers": deployment.additional_containers,
    }
    return {f"{DEPLOYMENT}.{name}[{i}]": item for name, items in lists.items() for i, item in enumerate(items)}


def mounted_volumes(deployment: DeploymentSpec) -> set[str]:
    """Returns the names of the volumes that the spec mounts in any container."""
    lists = [container.get("volumeMounts", ()) for container in added_containers(deployment).values()]
    lists += deployment.additional_volume_mounts.document().values()
    return {mount["name"] for mounts in lists for mount in mounts}


def pod_faults(spec: TenantControlPlaneSpec) -> Iterator[FieldError]:
    deployment = spec.control_plane.deployment
    yield from _volume_faults(deployment.additional_volumes)
    volumes = {*reserved.SHARED_VOLUMES, *reserved.OPTIONAL_VOLUMES, *reserved.CA_VOLUME_ALIASES}
    volumes |= {volume["name"] for volume in deployment.additional_volumes}

    containers = added_containers(deployment)
    for index in repeats(container["name"] for container in containers.values()):
        yield FieldError(f"{list(containers)[index]}.name", "is the name of another container")
    holders = {
        (spec.network_profile.port, "TCP"): "the API server",
        (reserved.CONTROLLER_MANAGER_PORT, "TCP"): "the controller manager",
        (reserved.SCHEDULER_PORT, "TCP"): "the scheduler",
    }
    if spec.konnectivity:
        ports = (spec.konnectivity.server.port, reserved.KONNECTIVITY_ADMIN_PORT, reserved.KONNECTIVITY_HEALTH_PORT)
        holders |= {(port, "TCP"): "konnectivity" for port in ports}
    if spec.proxy_hostname:
        holders[reserved.PROXY_PORT, "TCP"] = reserved.PROXY
    for path, container in containers.items():
        is_init = "additionalInitContainers" in path
        ends = is_init and container.get("restartPolicy") != "Always"
        yield from _name_faults(path, container, is_init=is_init)
        yield from _container_faults(path, container, ends=ends)
        yield from _port_faults(path, container, {} if ends else holders)
        ours = reserved.KINE_SIDECAR.paths if container["name"] == reserved.KINE else ()
        yield from _mount_faults(f"{path}.volumeMounts", container.get("volumeMounts", ()), volumes, ours)

    for component in reserved.PROGRAMS:
        mounts = getattr(deployment.additional_volume_mounts, component.attribute)
        path = f"{DEPLOYMENT}.additionalVolumeMounts.{component.field}"
        yield from _mount_faults(path, mounts, volumes, component.paths)
        resources = getattr(deployment.resources, component.attribute)
        yield from resource_faults(f"{DEPLOYMENT}.resources.{component.field}", resources or {})
    yield from resource_faults(f"{DEPLOYMENT}.resources.kine", deployment.resources.kine or {})
    yield from resource_faults(f"{DEPLOYMENT}.resources.apiServerProxy", deployment.resources.api_server_proxy or {})
    yield from _probe_setting_faults(deployment)
    for index in repeats(secret.name for secret in deployment.image_pull_secrets):
        yield FieldError(f"{DEPLOYMENT}.imagePullSecrets[{index}]", "is listed twice")


def _volume_faults(volumes: Sequence[Document]) -> Iterator[FieldError]:
    for index in repeats(volume["name"] for volume in volumes):
        yield FieldError(f"{DEPLOYMENT}.additionalVolumes[{index}].name", "is the name of an earlier volume")
    for index, volume in enumerate(volumes):
        path = f"{DEPLOYMENT}.additionalVolumes[{index}]"
        if volume["name"] in reserved.VOLUMES:
            yield FieldError(f"{path}.name", f"'{volume['name']}' is the name of one of our own volumes")
        elif not is_dns_label(volume["name"]):
            yield FieldError(f"{path}.name", _NOT_A_LABEL)
        if len(sources := sorted(volume.keys() - {"name"})) > 1:
            yield FieldError(path, f"can have one source, and has {' and '.join(sources)}")
        for source, key in (("configMap", "name"), ("secret", "secretName")):
            if source in volume and not volume[source].get(key):
                yield FieldError(f"{path}.{source}.{key}", "is required")


def _name_faults(path: str, container: Document, *, is_init: bool) -> Iterator[FieldError]:
    name, image = container["name"], container.get("image", "")
    if name == reserved.KINE and not is_init:
        return
    if name in reserved.CONTAINERS:
        yield FieldError(f"{path}.name", f"'{name}' is the name of one of our own containers")
    elif not is_dns_label(name):
        yield FieldError(f"{path}.name", _NOT_A_LABEL)
    if image.split() != [image]:
        yield FieldError(f"{path}.image", "is required, and cannot have spaces")


def _container_faults(path: str, container: Document, *, ends: bool) -> Iterator[FieldError]:
    yield from resource_faults(f"{path}.resources", container.get("resources", {}))
    for part in (*_PROBES, "lifecycle"):
        if part not in container:
            continue
        if ends:
            yield FieldError(f"{path}.{part}", "needs restartPolicy: Always in an init container")
        elif part in _PROBES and sum(action in container[part] for action in _PROBE_ACTIONS) != 1:
            yield FieldError(f"{path}.{part}", f"must have exactly one of {', '.join(_PROBE_ACTIONS)}")
        elif part != "readinessProbe" and container[part].get("successThreshold", 1) > 1:
            yield FieldError(f"{path}.{part}.successThreshold", "can be over 1 only in a readiness probe")
    variables = container.get("env", ())
    for index in repeats(variable["name"] for variable in variables):
        yield FieldError(f"{path}.env[{index}].name", "is the name of an earlier variable")
    for index, variable in enumerate(variables):
        if not variable["name"] or "=" in variable["name"]:
            yield FieldError(f"{path}.env[{index}].name", "cannot be empty or have '='")
        if "valueFrom" in variable and (variable.get("value") or len(variable["valueFrom"]) != 1):
            yield FieldError(f"{path}.env[{index}]", "must have either a value or one source in valueFrom")
    context = container.get("securityContext", {})
    if context.get("privileged") and context.get("allowPrivilegeEscalation") is False:
        yield FieldError(f"{path}.securityContext.allowPrivilegeEscalation", "cannot be false if privileged is true")


def _port_faults(path: str, container: Document, holders: dict[tuple[int, str], str]) -> Iterator[FieldError]:
    """Checks a container's ports, and adds them to `holders`, since the containers of a pod share one network."""
    ports = container.get("ports", ())
    for index in repeats(port.get("name") or index for index, port in enumerate(ports)):
        yield FieldError(f"{path}.ports[{index}].name", "is the name of an earlier port")
    for index, port in enumerate(ports):
        number, protocol, field = port["containerPort"], port.get("protocol", "TCP"), f"{path}.ports[{index}]"
        if port.get("name") and not is_port_name(port["name"]):
            yield FieldError(f"{field}.name", "must be at most 15 lower-case letters, digits and '-', with a letter")
        if not 1 <= number <= 65535:
            yield FieldError(f"{field}.containerPort", "must be from 1 to 65535")
        elif holder := holders.get((number, protocol)):
            yield FieldError(f"{field}.containerPort", f"{number}/{protocol} is taken by {holder}")
        holders.setdefault((number, protocol), f"the container '{clip(container['name'])}'")


def _mount_faults(
    path: str, mounts: Sequence[Document], volumes: Collection[str], ours: Collection[str]
) -> Iterator[FieldError]:
    for index in repeats(plain_path(mount["mountPath"]) for mount in mounts):
        yield FieldError(f"{path}[{index}].mountPath", "is the path of an earlier mount")
    for index, mount in enumerate(mounts):
        field, target = f"{path}[{index}]", plain_path(mount["mountPath"])
        if mount["name"] not in volumes:
            yield FieldError(f"{field}.name", f"there is no volume '{clip(mount['name'])}' in additionalVolumes")
        if target == "/":
            yield FieldError(f"{field}.mountPath", "must be a path below /")
        elif target in ours:
            yield FieldError(f"{field}.mountPath", f"{target} holds our own files; choose another path")
        elif (mount.get("subPath") or mount.get("subPathExpr")) and (folder := _our_folder_around(target, ours)):
            cause = f"cannot be a single file inside our read-only {folder}; mount a folder there, with no subPath"
            yield FieldError(f"{field}.mountPath", cause)
        for key in ("subPath", "subPathExpr"):
            if mount.get(key, "").startswith("/") or ".." in mount.get(key, "").split("/"):
                yield FieldError(f"{field}.{key}", "must be a relative path with no '..'")


def _our_folder_around(target: str, ours: Collection[str]) -> str | None:
    folders = (reserved.PKI_FOLDER, reserved.CONFIG_FOLDER, *reserved.CA_FOLDERS, reserved.KINE_CERTIFICATES_FOLDER)
    return next((folder for folder in folders if folder in ours and target.startswith(f"{folder}/")), None)


def resource_faults(path: str, resources: Document) -> Iterator[FieldError]:
    limits, requests = resources.get("limits", {}), resources.get("requests", {})
    for part, amounts in (("limits", limits), ("requests", requests)):
        for name in amounts:
            if name not in ("cpu", "memory", "ephemeral-storage") and "/" not in name and "hugepages-" not in name:
                cause = "unknown resource; use cpu, memory, ephemeral-storage, or a name with a domain"
                yield FieldError(f"{path}.{part}.{clip(name)}", cause)
    for name, amount in requests.items():
        if name in limits and parse_quantity(amount) > parse_quantity(limits[name]):
            yield FieldError(f"{path}.requests.{clip(name)}", f"is more than its limit, {limits[name]}")
        elif ("/" in name or "hugepages-" in name) and name not in limits:
            yield FieldError(f"{path}.limits.{clip(name)}", "is required, since this resource cannot be overcommitted")
    if resources.get("claims"):
        yield FieldError(f"{path}.claims", "cannot be used, since the pod has no resourceClaims")


def _probe_setting_faults(deployment: DeploymentSpec) -> Iterator[FieldError]:
    probes = deployment.probes
    sets = {"probes": probes} | {f"probes.{c.field}": getattr(probes, c.attribute) for c in reserved.PROGRAMS}
    for path, probe_set in sets.items():
        for kind, settings in (("liveness", probe_set.liveness), ("startup", probe_set.startup)):
            if settings and settings.success_threshold not in (None, 1):
                yield FieldError(f"{DEPLOYMENT}.{path}.{kind}.successThreshold", f"must be 1 for a {kind} probe")
