"""Reads an upload of manifests into tenants, each with the ConfigMaps and Secrets that belong to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import StrictStr

from planeyard_core.datastores.schemas import DataStoreCreate
from planeyard_core.datastores.spec import SecretReference
from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.manifests.schemas import ANNOTATIONS, PLACES, PROJECT_ANNOTATION
from planeyard_core.models.base import Document, Input, clip, unknown_field
from planeyard_core.models.documents import load_documents
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.models.text import ObjectName
from planeyard_core.spec.files import ConfigMapFile, FileKind, SecretFile, files_used
from planeyard_core.spec.old_spellings import Modernized
from planeyard_core.spec.resource import API_VERSION, DATASTORE_KIND, GENERATOR_KIND, KIND, TENANT_LABEL
from planeyard_core.tenants.schemas import TenantCreate

MAX_TENANTS = 100
MAX_DATASTORES = 32

_VERSIONS = {KIND: API_VERSION, DATASTORE_KIND: API_VERSION, "ConfigMap": "v1", "Secret": "v1", "Namespace": "v1"}
_LISTS = ("List", *(f"{kind}List" for kind in _VERSIONS))
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_WRITTEN_BY_SERVERS = (
    *("uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "selfLink", "generateName"),
    *("deletionGracePeriodSeconds", "managedFields", "ownerReferences", "finalizers"),
)


class _Metadata(Input):
    name: ObjectName
    namespace: StrictStr = ""
    labels: Document = {}
    annotations: dict[str, Any] = {}


@dataclass
class TenantManifest:
    path: str
    namespace: str
    request: TenantCreate
    """Only the fields that the document gave are set."""
    files: Document = field(default_factory=lambda: {"configMaps": {}, "secrets": {}})
    file_paths: dict[str, str] = field(default_factory=dict)

    def locate(self, fault: FieldError) -> FieldError:
        if fault.field in self.file_paths:
            return FieldError(f"{self.file_paths[fault.field]}.metadata.name", fault.message)
        return _locate(self.path, fault)


@dataclass
class DataStoreManifest:
    path: str
    request: DataStoreCreate

    def locate(self, fault: FieldError) -> FieldError:
        return _locate(self.path, fault)


@dataclass(frozen=True)
class _File:
    path: str
    kind: FileKind
    metadata: _Metadata
    content: Document


class Upload:
    def __init__(self, data: bytes) -> None:
        self.tenants: list[TenantManifest] = []
        self.datastores: list[DataStoreManifest] = []
        self.warnings: list[str] = []
        self._files: list[_File] = []
        self._faults: list[FieldError] = []
        for index, document in enumerate(load_documents(data, "body")):
            for path, item in _items(f"documents[{index}]", document):
                try:
                    self._read(path, item)
                except InvalidError as error:
                    self._faults += [_locate(path, fault) for fault in error.errors]
                if len(self._faults) >= InvalidError.MAX_LISTED:
                    raise InvalidError.of(self._faults)
        if not self._faults:
            self._inline_credentials()
            self._pair_files()
        if self._faults:
            raise InvalidError.of(self._faults)

    def _read(self, path: str, document: Any) -> None:
        kind = _kind_of(document)
        body = merge({}, {key: value for key, value in document.items() if key not in ("apiVersion", "kind", "status")})
        given = body.pop("metadata", {})
        if isinstance(given, dict):
            given = {key: value for key, value in given.items() if key not in _WRITTEN_BY_SERVERS}
        metadata = _Metadata.parse(given, "metadata")
        if kind == "Namespace" or (kind, metadata.name) == ("ConfigMap", "kube-root-ca.crt"):
            self.warnings.append(f"{path}: the {kind} was skipped, since each tenant gets its own")
        elif kind == KIND:
            self._read_tenant(path, metadata, _spec_in(body))
        elif kind == DATASTORE_KIND:
            self._read_datastore(path, DataStoreCreate.parse({"name": metadata.name, "spec": _spec_in(body)}))
        else:
            self._read_file(path, "Secret" if kind == "Secret" else "ConfigMap", metadata, body)

    def _read_tenant(self, path: str, metadata: _Metadata, spec: Document) -> None:
        modern = Modernized(spec, metadata.name, metadata.namespace or "default")
        settings = {name: metadata.annotations[key] for name, key in ANNOTATIONS.items() if key in metadata.annotations}
        if (protection := settings.get("deletionProtection")) in ("true", "false"):
            settings["deletionProtection"] = protection == "true"
        labels = {key: value for key, value in metadata.labels.items() if key != TENANT_LABEL}
        settings |= {"project": project} if (project := metadata.annotations.get(PROJECT_ANNOTATION)) else {}
        request = TenantCreate.parse({"name": metadata.name, "labels": labels, "spec": modern.spec} | settings)
        if twin := next((other for other in self.tenants if other.request.name == request.name), None):
            raise InvalidError.at("name", f"is also the name of {twin.path}; names are unique in a project")
        if len(self.tenants) == MAX_TENANTS:
            raise InvalidError.at("kind", f"one request can hold {MAX_TENANTS} tenants")
        self.tenants.append(TenantManifest(path, metadata.namespace, request))
        self.warnings += [f"{path}.{warning}" for warning in modern.warnings]
        for name in ("serviceCidr", "podCidr"):
            one, several = (at_path(request.spec.document(), f"networkProfile.{key}") for key in (name, f"{name}s"))
            if one and several and one != several[0]:
                self.warnings.append(f"{path}.spec.networkProfile.{name} has no effect, since {name}s is given")
        kept = (_LAST_APPLIED, PROJECT_ANNOTATION, "planeyard.io/applied", *ANNOTATIONS.values())
        if lost := [clip(key) for key in metadata.annotations if key not in kept]:
            self.warnings.append(f"{path}.metadata.annotations: a tenant does not keep {', '.join(lost[:10])}")

    def _read_datastore(self, path: str, request: DataStoreCreate) -> None:
        if twin := next((other for other in self.datastores if other.request.name == request.name), None):
            raise InvalidError.at("name", f"is also the name of {twin.path}")
        if len(self.datastores) == MAX_DATASTORES:
            raise InvalidError.at("kind", f"one request can hold {MAX_DATASTORES} datastores")
        self.datastores.append(DataStoreManifest(path, request))

    def _read_file(self, path: str, kind: FileKind, metadata: _Metadata, body: Document) -> None:
        # These fields are ignored, since neither changes what a pod sees.
        ignored = ("immutable", "type") if kind == "Secret" else ("immutable",)
        model = SecretFile if kind == "Secret" else ConfigMapFile
        content = model.parse({key: value for key, value in body.items() if key not in ignored})
        self._files.append(_File(path, kind, metadata, content.document()))

    def _inline_credentials(self) -> None:
        """A Secret that a datastore refers to becomes its content, and never a tenant's file."""
        used = []
        for store in self.datastores:
            document = store.request.document()
            for path, value in store.request.spec.values().items():
                reference = value.secret_reference
                if reference is None or not (secret := self._secret_at(reference)):
                    continue
                used.append(secret)
                content = value.content or SecretFile.parse(secret.content).encoded().get(reference.key_path)
                document = merge(document, nested(f"spec.{path}", {"content": content, "secretReference": None}))
                if not content:
                    place = f"{store.path}.spec.{path}.secretReference.keyPath"
                    self._faults.append(FieldError(place, f"{secret.path} has no such key"))
            store.request = DataStoreCreate.parse(document, store.path)
        self._files = [file for file in self._files if file not in used]

    def _secret_at(self, reference: SecretReference) -> _File | None:
        named = (file for file in self._files if (file.kind, file.metadata.name) == ("Secret", reference.name))
        return next((file for file in named if file.metadata.namespace in ("", reference.namespace)), None)

    def _pair_files(self) -> None:
        """A file goes to each tenant of its namespace that names it, or else to the only tenant there."""
        if not (self.tenants or self.datastores):
            raise InvalidError.at("body", f"holds no {KIND} and no {DATASTORE_KIND}")
        uses = {tenant.path: {use[:2] for use in files_used(tenant.request.spec)} for tenant in self.tenants}
        for file in self._files:
            name, namespace = file.metadata.name, file.metadata.namespace
            near = [tenant for tenant in self.tenants if not namespace or tenant.namespace in ("", namespace)]
            users = [tenant for tenant in near if (file.kind, name) in uses[tenant.path]]
            if not users and len(near) != 1:
                self._faults.append(FieldError(file.path, f"no {KIND} in its namespace uses the {file.kind} '{name}'"))
                continue
            for tenant in users or near:
                group = "secrets" if file.kind == "Secret" else "configMaps"
                tenant.file_paths[f"files.{group}.{name}"] = file.path
                if tenant.files[group].setdefault(name, file.content) != file.content:
                    self._faults.append(FieldError(f"{file.path}.metadata.name", "is given twice, with other content"))


def _items(path: str, document: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(document, list):
        items, implied = document, {}
    elif isinstance(document, dict) and document.get("kind") in _LISTS and isinstance(document.get("items"), list):
        # An API server's own lists leave the kind out of their items.
        kind = document["kind"].removesuffix("List")
        items, implied = document["items"], {"apiVersion": document.get("apiVersion"), "kind": kind} if kind else {}
        path += ".items"
    else:
        yield path, document
        return
    for index, item in enumerate(items):
        yield from _items(f"{path}[{index}]", implied | item if isinstance(item, dict) else item)


def _spec_in(body: Document) -> Document:
    if strays := [FieldError(clip(key), unknown_field(key, ["spec", "metadata"])) for key in body if key != "spec"]:
        raise InvalidError.of(strays)
    if not isinstance(spec := body.get("spec"), dict):
        raise InvalidError.at("spec", "is required, and must be an object")
    return spec


def _kind_of(document: Any) -> str:
    if not isinstance(document, dict):
        raise InvalidError.at("", "must be an object with apiVersion and kind")
    kind = document.get("kind")
    if not isinstance(kind, str):
        raise InvalidError.at("kind", "is required")
    if kind == GENERATOR_KIND:
        raise InvalidError.at("kind", f"a {kind} writes Secrets on the management cluster; apply it there with kubectl")
    if kind not in _VERSIONS:
        raise InvalidError.at(
            "kind", f"{clip(kind)} cannot be applied here; only {KIND}, DataStore, ConfigMap and Secret"
        )
    if document.get("apiVersion") != _VERSIONS[kind]:
        raise InvalidError.at("apiVersion", f"must be {_VERSIONS[kind]} for a {kind}")
    return kind


def _locate(path: str, fault: FieldError) -> FieldError:
    """Turns the path of a field in a request into its place in the upload."""
    head, dot, rest = fault.field.partition(".")
    return FieldError(f"{path}.{PLACES.get(head, head)}{dot}{rest}".removesuffix("."), fault.message)
