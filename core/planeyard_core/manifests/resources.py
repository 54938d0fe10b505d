"""Reads what a TenantControlPlane on the management cluster asks for, from its spec and its annotations."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from planeyard_core.errors import FieldError, InvalidError, PlaneyardError
from planeyard_core.manifests.schemas import ANNOTATIONS, PLACES, PROJECT_ANNOTATION
from planeyard_core.models.base import Document, clip
from planeyard_core.models.documents import checked
from planeyard_core.spec import reserved
from planeyard_core.spec.generator import GeneratorSpec
from planeyard_core.spec.old_spellings import Modernized
from planeyard_core.spec.resource import GROUP, PAUSE_ANNOTATION, TENANT_LABEL, UNDELETE_ANNOTATION, KubeconfigKey
from planeyard_core.tenants.schemas import TenantCreate
from planeyard_core.workflows.schemas import ACCEPT_ANNOTATION, TIMEOUT_ANNOTATION, TransferOptions

_MAX_LABELS = 64
_KUBECONFIG_KEY = f"{GROUP}/kubeconfig-secret-key"
_SETTINGS = {name: ANNOTATIONS[name] for name in ("plan", "storageQuota", "externalId")} | {
    "project": PROJECT_ANNOTATION
}
_WITHOUT_EFFECT = {
    ANNOTATIONS["podSecurity"]: "a resource has the level of its namespace",
    ANNOTATIONS["deletionProtection"]: "a deleted resource's data is kept for a while anyway",
    f"{GROUP}/cleanup-prior-migration": "a move always fills new, empty storage",
}
_FOLLOWED = (*_SETTINGS.values(), TIMEOUT_ANNOTATION, ACCEPT_ANNOTATION, UNDELETE_ANNOTATION, _KUBECONFIG_KEY)
# A change of one of these calls for a pass.
READ_ANNOTATIONS = (*_FOLLOWED, *_WITHOUT_EFFECT)
# Kamaji and Planeyard have written the last two themselves.
_KNOWN = (*_FOLLOWED, PAUSE_ANNOTATION, f"{GROUP}/soot", "planeyard.io/applied")


class Asked(NamedTuple):
    settings: TenantCreate
    annotations: dict[str, str]
    warnings: list[str]


def read_resource(live: Document, pod_security: str) -> Asked:
    metadata = live["metadata"]
    annotations = metadata.get("annotations") or {}
    modern = Modernized(checked(live.get("spec") or {}, "spec"), metadata["name"], metadata["namespace"])
    labels = sorted(item for item in (metadata.get("labels") or {}).items() if item[0] != TENANT_LABEL)
    given = {"name": metadata["name"], "labels": dict(labels[:_MAX_LABELS]), "spec": modern.spec}
    given |= {name: annotations.get(key) or None for name, key in _SETTINGS.items()}
    try:
        settings = TenantCreate.parse(given | {"podSecurity": pod_security})
    except InvalidError as error:
        raise InvalidError.of([FieldError(PLACES.get(field, field), cause) for field, cause in error.errors]) from None
    return Asked(settings, annotations, [*modern.warnings, *annotation_warnings(annotations)][:10])


def annotation_warnings(annotations: dict[str, str]) -> list[str]:
    return [f"The annotation {clip(key)} has no effect, since {cause}" for key, cause in _unheeded(annotations)][:10]


def _unheeded(annotations: dict[str, str]) -> Iterator[tuple[str, str]]:
    for key in annotations:
        if key.startswith((f"{GROUP}/", "planeyard.io/")) and key not in _KNOWN:
            yield key, _WITHOUT_EFFECT.get(key, "Planeyard does not know it")
    if annotations.get(_KUBECONFIG_KEY) not in (None, "", *get_args(KubeconfigKey)):
        yield _KUBECONFIG_KEY, f"it is none of {', '.join(get_args(KubeconfigKey))}"
    try:
        TransferOptions.from_annotations(annotations)
    except InvalidError as error:
        yield TIMEOUT_ANNOTATION, f"it {error.errors[0].message}"


def causes_of(error: PlaneyardError) -> str:
    """Lists the faults of a resource in one text, which is short enough for a condition."""
    causes = "; ".join(f"{field}: {message}" for field, message in error.errors[:10]) or error.message
    return clip(causes, 2000).removesuffix(".")


def named_project(metadata: Document) -> str | None:
    project: str | None = (metadata.get("annotations") or {}).get(PROJECT_ANNOTATION)
    return project


def asked_for(live: Document) -> str:
    """Returns the id of the deleted tenant that the resource asks to be, or an empty text."""
    return str((live["metadata"].get("annotations") or {}).get(UNDELETE_ANNOTATION, "")).strip().lower()


def unknown_predecessor() -> InvalidError:
    cause = "names no deleted tenant of this namespace and name whose data is kept; remove it to start empty"
    return InvalidError.at(f"metadata.annotations.{UNDELETE_ANNOTATION}", cause)


def read_generator(live: Document) -> GeneratorSpec:
    name = live["metadata"]["name"]
    if len(name) > 63 or name in reserved.SECRETS:
        cause = "must have at most 63 characters, and must not end the name of a Secret that each tenant has"
        raise InvalidError.at("metadata.name", cause)
    return GeneratorSpec.parse(checked(live.get("spec") or {}, "spec"), "spec")
