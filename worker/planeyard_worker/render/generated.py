"""Renders the Secret with the kubeconfig that a KubeconfigGenerator asks for."""

import hashlib
from datetime import datetime

from planeyard_core.errors import InvalidError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.pki.identity import RENEW_BEFORE_EXPIRY, Identity
from planeyard_core.pki.kubeconfig import encode, kubeconfig
from planeyard_core.spec.generator import GeneratorSpec, NameSource
from planeyard_core.spec.resource import is_paused
from planeyard_worker.render.addresses import Addresses, admin_servers
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.secrets import (
    KUBECONFIG,
    LIFECYCLE_LABEL,
    ROTATE_ANNOTATION,
    checksum_annotation,
    texts_of,
)

GENERATOR_LABEL, GENERATED_FOR_LABEL = "kamaji.clastix.io/managed-by", "kamaji.clastix.io/managed-for"
GENERATED_COMPONENT = "generated-kubeconfig"
_ISSUED_FOR, _EXPIRES_AT = "planeyard.io/issued-for", "planeyard.io/expires-at"


class GeneratedKubeconfig:
    def __init__(
        self,
        blueprint: Blueprint,
        addresses: Addresses,
        identity: Identity,
        name: str,
        spec: GeneratorSpec,
        resource: Document,
        rotation: int,
    ) -> None:
        """Raises InvalidError if the resource lacks a name that the generator takes from it."""
        user, *groups = (_name_from(source, resource) for source in (spec.user, *spec.groups))
        self._blueprint, self._identity, self._name = blueprint, identity, name
        self._subject = Subject(user, more_groups=tuple(dict.fromkeys(groups)))
        self._server, self._via = admin_servers(blueprint, addresses)[
            spec.control_plane_endpoint_from.partition(".")[2]
        ]
        inputs = (self._subject.fingerprint(identity.issuer), identity.ca_bundle, self._server, self._via, rotation)
        self._digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]

    def is_current(self, live: Document, now: datetime) -> bool:
        annotations = live["metadata"].get("annotations", {})
        return (
            annotations.get(_ISSUED_FOR) == self._digest
            and checksum_annotation(texts_of(live)).items() <= annotations.items()
            and annotations.get(ROTATE_ANNOTATION) != ""
            and (is_paused(live) or annotations.get(_EXPIRES_AT, "") > (now + RENEW_BEFORE_EXPIRY).isoformat())
        )

    def render(self, now: datetime, *, was_asked_for: bool) -> Document:
        blueprint, pair = self._blueprint, issue(self._identity.issuer, self._subject, now)
        text = kubeconfig(
            cluster=blueprint.name,
            server=self._server,
            ca_bundle=self._identity.ca_bundle,
            user=self._name,
            pair=pair,
            context=self._name,
            via=self._via,
        )
        metadata = blueprint.metadata(GENERATED_COMPONENT, blueprint.name_of(self._name))
        metadata["labels"] |= {
            GENERATOR_LABEL: self._name,
            GENERATED_FOR_LABEL: blueprint.name,
            LIFECYCLE_LABEL: KUBECONFIG,
        }
        metadata["annotations"] = {
            **checksum_annotation({"value": text}),
            _ISSUED_FOR: self._digest,
            _EXPIRES_AT: pair.expires_at.isoformat(),
            **({ROTATE_ANNOTATION: f"{now:%Y-%m-%dT%H:%M:%SZ}"} if was_asked_for else {}),
        }
        return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"value": encode(text)}}


def _name_from(source: NameSource, resource: Document) -> str:
    name = source.string_value or at_path(resource, str(source.from_definition))
    if not (isinstance(name, str) and name and name.isprintable()):
        raise InvalidError.at(str(source.from_definition), "is not a line of text in this TenantControlPlane")
    return name
