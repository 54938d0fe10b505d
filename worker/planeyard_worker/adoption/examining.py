"""Looks at one TenantControlPlane and at what runs for it, and works out its rows. Nothing here writes."""

from collections import defaultdict
from functools import cached_property
from uuid import UUID

from planeyard_core.adoption.found import Found
from planeyard_core.control_planes.kamaji_pods import KamajiPods
from planeyard_core.control_planes.names import own_namespace
from planeyard_core.control_planes.overrides import wanted_overrides
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.drivers import TenantLogin
from planeyard_core.datastores.rules import is_admin_name
from planeyard_core.manifests.resources import read_resource
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.pki.certificates import Subject, common_name_of, issue
from planeyard_core.pki.identity import Keys, Leaves
from planeyard_core.platform.database import utc_now
from planeyard_core.spec import TenantControlPlaneSpec, reserved
from planeyard_core.spec.files import Files
from planeyard_core.spec.kamaji_flags import without_ignored_flags
from planeyard_core.spec.resource import TENANT_LABEL, RecordedTenant
from planeyard_core.spec.rules.changes import has_own_encryption
from planeyard_core.spec.security import PodSecurity
from planeyard_worker.adoption.datastores import DataStores
from planeyard_worker.adoption.keys import Texts, read_identity, read_leaves
from planeyard_worker.adoption.report import ObstacleError
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.kamaji import was_made_by_kamaji
from planeyard_worker.kube.pods import ready_replicas
from planeyard_worker.render.blueprint import COMPONENT_LABEL, NAME_LABEL, tenant_of, tenant_selector
from planeyard_worker.render.certificates import LeafName
from planeyard_worker.render.files import FILE_COMPONENT
from planeyard_worker.render.resource import POD_SECURITY_LABEL, WARM_LABEL
from planeyard_worker.render.secrets import Part, texts_of
from planeyard_worker.render.service import node_ports_of

_ALWAYS_THERE = (Part.CA, Part.FRONT_PROXY_CA, Part.SERVICE_ACCOUNT, Part.DATASTORE_CONFIG)


class Examination:
    def __init__(self, client: KubeClient, cluster_id: UUID, resource: Document, stores: DataStores) -> None:
        self.client, self.resource, self.cluster_id = client, resource, cluster_id
        self.notes: list[str] = []
        self._cluster, self._stores = Applier(client), stores
        self._namespace, self._name = resource["metadata"]["namespace"], resource["metadata"]["name"]
        recorded = at_path(resource, "status.tenant")
        self.recorded = RecordedTenant.model_validate(recorded) if recorded else None

    @cached_property
    def tenant_id(self) -> UUID | None:
        """Returns the id that Planeyard has given it, if it has ever had the tenant."""
        if self.recorded:
            return self.recorded.id
        label = tenant_of(self.resource) or (self._deployment and tenant_of(self._deployment))
        return UUID(label) if label else None

    @property
    def has_storage(self) -> bool:
        return bool(at_path(self.resource, "status.storage.setup.schema") or self._texts[Part.DATASTORE_CONFIG])

    @property
    def is_nobodys(self) -> bool:
        """Says whether it is a member of a warm pool, or the clone of a rehearsal."""
        if self.recorded or not (self.tenant_id and self._has_own_namespace):
            return False
        is_rehearsal = self._namespace != own_namespace(self._name, self.tenant_id)
        return is_rehearsal or WARM_LABEL in self._namespace_labels

    def is_gone(self, plane: ControlPlaneRow) -> bool:
        """Says whether the row names other storage than the resource shows, and the datastore has none such."""
        if at_path(self.resource, "status.storage.setup.schema") in (None, plane.storage_name):
            return False
        admin, _ = self._stores.admin_for(plane.datastore.name, {})
        return plane.storage_ready_at is not None and not admin.occupied(
            TenantStorage(plane.storage_name, plane.storage_user)
        )

    def found(self) -> Found:
        if "deletionTimestamp" in self.resource["metadata"]:
            raise ObstacleError("It is being deleted. Let Kamaji finish that, or remove its finalizers and its data.")
        level = PodSecurity(self._namespace_labels.get(POD_SECURITY_LABEL, PodSecurity.PRIVILEGED))
        asked = None if tenant_of(self.resource) else read_resource(self._as_kamaji_ran_it(), level)
        spec = asked.settings.spec if asked else TenantControlPlaneSpec.parse(self.resource["spec"], "spec")
        self.notes += [f"{warning}." for warning in asked.warnings] if asked else []
        store, name, login = self._storage(spec)
        admin, access = self._stores.admin_for(store, wanted_overrides(spec, store))
        has_login = access.driver.capabilities.tenant_login == TenantLogin.OWN
        if has_login and (is_admin_name(login) or login == access.username):
            raise ObstacleError(f"Its login '{login}' is an admin of the datastore, which deleting it would drop.")
        if self.tenant_id and not (self._is_kamajis or self._texts[Part.ENCRYPTION_CONFIG]):
            raise ObstacleError(f"Its Secret {Part.ENCRYPTION_CONFIG} is missing, and its own Secrets need that key.")
        is_unencrypted = not has_own_encryption(spec)
        identity = read_identity(self._texts, has_own_login=has_login, is_unencrypted=is_unencrypted)
        certificate = issue(access.issuer, Subject(login), utc_now()) if access.issuer else access.shared
        storage = TenantStorage(name, login, identity.datastore_password, certificate)
        has_objects = access.driver.capabilities.is_single_pod or admin.holds_objects(storage)
        if not has_objects and ready_replicas(self._deployment):
            raise ObstacleError(f"It has pods, and yet '{store}' has no objects in {name}. Check its endpoints.")
        leaves, service = read_leaves(self._texts), self._get(kinds.SERVICE, self._name)
        if (own := leaves.get(LeafName.DATASTORE)) and access.issuer and common_name_of(own.pair.certificate) != login:
            # A pass that went by outdated rows has written this one.
            del leaves[LeafName.DATASTORE]
        pods = self._kamaji_pods(spec, leaves) if self._is_kamajis else None
        has_sidecar = any(one["name"] == reserved.PROXY for one in self._containers)
        needs_sidecar = spec.konnectivity or spec.control_plane.route
        return Found(
            cluster_id=self.cluster_id,
            resource=self.resource,
            spec=spec,
            asked=asked,
            pod_security=level,
            shares_namespace=not self._has_own_namespace,
            recorded=self.recorded,
            tenant_id=self.tenant_id,
            keys=Keys(identity, {} if self._is_kamajis else leaves),
            datastore=store,
            storage_name=name,
            storage_user=login if has_login else None,
            has_objects=has_objects,
            storage_bytes=(admin.measure(storage) or 0) if has_objects and not self.tenant_id else 0,
            service=service,
            node_ports=node_ports_of(service) if service else {},
            has_proxy=not pods.is_kept if pods else has_sidecar or not needs_sidecar,
            files=self._files() if self.tenant_id else Files(),
            kamaji_pods=pods,
        )

    def _as_kamaji_ran_it(self) -> Document:
        spec, ignored = (
            without_ignored_flags(self.resource["spec"]) if self._is_kamajis else (self.resource["spec"], [])
        )
        if ignored:
            advice = "Planeyard refuses them, so remove them before its next change; that restarts nothing."
            self.notes.append(f"Kamaji has ignored {', '.join(ignored)}. {advice}")
        return self.resource | {"spec": spec}

    def _storage(self, spec: TenantControlPlaneSpec) -> tuple[str, str, str]:
        """Returns the names of its datastore, its storage and its login."""
        status, config = at_path(self.resource, "status.storage") or {}, self._texts[Part.DATASTORE_CONFIG]
        store, mounted = (
            status.get("dataStoreName") or spec.data_store,
            (config.get("DB_SCHEMA"), config.get("DB_USER")),
        )
        name, login = (
            at_path(status, f"setup.{key}") or one for key, one in zip(("schema", "user"), mounted, strict=True)
        )
        if not (store and name and config):
            raise ObstacleError(f"Its Secret {Part.DATASTORE_CONFIG} is missing, or its datastore is not known.")
        if not self.tenant_id:
            is_migrating = at_path(self.resource, "status.kubernetesResources.version.status") == "Migrating"
            if is_migrating or spec.data_store not in (None, store):
                raise ObstacleError(
                    f"Kamaji is moving it from '{store}' to '{spec.data_store}'. Let Kamaji finish that."
                )
            # Whoever can edit the Secret must not be able to claim another tenant's storage with it.
            if (name, login or None) != (mounted[0], mounted[1] or None):
                raise ObstacleError(f"Its status and its Secret {Part.DATASTORE_CONFIG} name different storage.")
        names = TenantControlPlaneSpec.parse({"dataStoreSchema": name}, "status.storage.setup")
        return store, str(names.data_store_schema), login or ""

    def _kamaji_pods(self, spec: TenantControlPlaneSpec, leaves: Leaves) -> KamajiPods:
        expiries = {name: leaf.pair.expires_at for name, leaf in leaves.items()}
        secrets = sorted(
            name for name, live in self._secrets.items() if was_made_by_kamaji(live, self.resource["metadata"]["uid"])
        )
        pods = KamajiPods(is_kept=True, secrets=secrets, expiries=expiries, adopted_at=utc_now())
        version = spec.kubernetes.version.removeprefix("v")
        has_version = any(
            one["name"] == reserved.API_SERVER.container and version in one["image"] for one in self._containers
        )
        seen = at_path(self.resource, "status.observedGeneration")
        cause = None
        if not has_version or not (self.tenant_id or seen in (None, self.resource["metadata"]["generation"])):
            cause = "Kamaji has not applied its present spec"
        elif LeafName.API_SERVER not in leaves or pods.kept_until <= utc_now():
            cause = "one of their certificates is missing, or about to expire"
        self.notes.append(
            f"Its pods are replaced at once, since {cause}."
            if cause
            else f"Its pods stay until its next change or refresh, and at most until {pods.kept_until:%Y-%m-%d}."
        )
        return pods.model_copy(update={"is_kept": cause is None})

    def _files(self) -> Files:
        selector = f"{tenant_selector(self.tenant_id or UUID(int=0))},{COMPONENT_LABEL}={FILE_COMPONENT}"
        return Files.parse(
            {
                group: {
                    name: {key: live[key] for key in ("data", "binaryData") if key in live}
                    for name, live in self._cluster.items(kind, self._namespace, selector).items()
                }
                for group, kind in (("configMaps", kinds.CONFIG_MAP), ("secrets", kinds.SECRET))
            }
        )

    @property
    def _is_kamajis(self) -> bool:
        """Says whether its pods are still those that Kamaji has made, or would be."""
        return not tenant_of(self._deployment["spec"]["template"]) if self._deployment else not self.tenant_id

    @property
    def _has_own_namespace(self) -> bool:
        return self._namespace_labels.get(TENANT_LABEL) == str(self.tenant_id)

    @property
    def _containers(self) -> list[Document]:
        return at_path(self._deployment, "spec.template.spec.containers") or []

    @cached_property
    def _deployment(self) -> Document | None:
        return self._get(kinds.DEPLOYMENT, self._name)

    @cached_property
    def _namespace_labels(self) -> dict[str, str]:
        return at_path(self._cluster.get(kinds.NAMESPACE.path(None, self._namespace)), "metadata.labels") or {}

    @cached_property
    def _secrets(self) -> dict[str, Document]:
        return self._cluster.items(kinds.SECRET, self._namespace, f"{NAME_LABEL}={self._name}")

    @cached_property
    def _texts(self) -> Texts:
        texts: dict[Part, dict[str, str]] = defaultdict(dict)
        for part in Part:
            name = f"{self._name}-{part}"
            # A CA that was there before the tenant may have no label.
            if live := self._secrets.get(name) or (self._get(kinds.SECRET, name) if part in _ALWAYS_THERE else None):
                texts[part] = texts_of(live)
        return texts

    def _get(self, kind: kinds.Kind, name: str) -> Document | None:
        return self._cluster.get(kind.path(self._namespace, name))
