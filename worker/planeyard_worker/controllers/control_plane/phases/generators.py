"""Writes the kubeconfigs that KubeconfigGenerators ask for, and removes those that none asks for any more."""

from planeyard_core.control_planes.repository import update_control_plane
from planeyard_core.errors import InvalidError
from planeyard_core.generators.repository import mark_generators_due
from planeyard_core.models.base import Document, clip
from planeyard_core.models.merge import at_path
from planeyard_core.spec.generator import GeneratorSpec
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.errors import NotOursError, RefusedError
from planeyard_worker.render.blueprint import COMPONENT_LABEL
from planeyard_worker.render.generated import (
    GENERATED_COMPONENT,
    GENERATED_FOR_LABEL,
    GENERATOR_LABEL,
    GeneratedKubeconfig,
)
from planeyard_worker.render.secrets import ROTATE_ANNOTATION
from planeyard_worker.runtime.result import DONE, Result


def write_generated_kubeconfigs(current: Pass) -> Result:
    """A generator that fails does not fail the pass. The cause goes into the generator's own status."""
    plane, resource = current.plane, current.observed.resource
    outcomes: dict[str, str] = {}
    assert resource
    for generator in plane.cluster.generators if plane.tenant else ():
        name = generator["name"]
        if generator["spec"] is None:
            outcomes |= {name: plane.generated[name]} if name in plane.generated else {}
        elif _selects(current, spec := GeneratorSpec.parse(generator["spec"]), resource):
            outcomes[name] = _write(current, name, spec, resource)
    for live in current.live_secrets.values():
        labels = live["metadata"]["labels"]
        if labels.get(COMPONENT_LABEL) == GENERATED_COMPONENT and labels.get(GENERATOR_LABEL) not in outcomes:
            current.cluster.delete(live)
    if outcomes != plane.generated:
        with current.lease.transaction() as session:
            update_control_plane(session, plane.id, generated=outcomes)
            mark_generators_due(session)
    return DONE


def _selects(current: Pass, spec: GeneratorSpec, resource: Document) -> bool:
    if not spec.tenant_control_plane_selector.matches(resource["metadata"].get("labels", {})):
        return False
    if not spec.namespace_selector:
        return True
    namespace = current.cluster.get(kinds.NAMESPACE.path(None, current.plane.namespace))
    return spec.namespace_selector.matches(at_path(namespace, "metadata.labels") or {})


def _write(current: Pass, name: str, spec: GeneratorSpec, resource: Document) -> str:
    """Returns the cause of a failure, or an empty text."""
    blueprint, secret = current.blueprint, current.blueprint.name_of(name)
    live = current.live_secrets.get(secret) or current.cluster.get(kinds.SECRET.path(blueprint.namespace, secret))
    metadata = live["metadata"] if live else {}
    is_its = metadata.get("labels", {}).items() >= {GENERATOR_LABEL: name, GENERATED_FOR_LABEL: blueprint.name}.items()
    if live and not is_its:
        return f"The Secret {secret} is someone else's."
    try:
        wanted = GeneratedKubeconfig(
            blueprint, current.addresses, current.keys.identity, name, spec, resource, current.plane.rotation
        )
        if not (live and wanted.is_current(live, current.now)):
            was_asked_for = ROTATE_ANNOTATION in metadata.get("annotations", {})
            current.cluster.apply_over(wanted.render(current.now, was_asked_for=was_asked_for), live)
    except (InvalidError, RefusedError, NotOursError) as error:
        return clip(str(error), 500)
    return ""
