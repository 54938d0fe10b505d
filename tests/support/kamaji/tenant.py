"""Builds a tenant as Kamaji leaves it: its resource, its storage, its Secrets, its Service and its Deployment."""

import hashlib
import json
from typing import Any
from uuid import uuid4

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge
from planeyard_core.pki.kubeconfig import kubeconfig
from planeyard_core.spec.reserved import EGRESS_CONFIG
from planeyard_sandbox.shell import attempt
from planeyard_sandbox.stores.etcd import Etcd
from planeyard_sandbox.stores.postgresql import Postgresql
from planeyard_worker.kube import kinds
from planeyard_worker.kube.kinds import path_of
from planeyard_worker.render.resource import owner_reference
from planeyard_worker.render.secrets import pair_files
from tests.support.kamaji.keys import Authority, key_text, new_key, public_text
from tests.support.kamaji.operator import Kamaji
from tests.support.kamaji.pod import pod_template
from tests.support.servers.stores import access_to, query
from tests.support.specs import resource

_DEFAULTED = {
    "controlPlane": {
        "deployment": {
            "additionalMetadata": {},
            "podAdditionalMetadata": {},
            "registrySettings": {"registry": "registry.k8s.io", "apiServerImage": "kube-apiserver"},
            "replicas": 1,
            "serviceAccountName": "default",
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}},
        },
        "service": {"additionalMetadata": {}, "serviceType": "ClusterIP"},
    },
    "dataStore": "default",
    "kubernetes": {
        "version": "v1.34.3",
        "kubelet": {"cgroupfs": "systemd", "preferredAddressTypes": ["InternalIP", "ExternalIP", "Hostname"]},
    },
    "networkProfile": {
        "clusterDomain": "cluster.local",
        "dnsServiceIPs": ["10.96.0.10"],
        **{"podCidr": "10.244.0.0/16", "podCidrs": ["10.244.0.0/16"], "port": 6443},
        **{"serviceCidr": "10.96.0.0/16", "serviceCidrs": ["10.96.0.0/16"]},
    },
    "writePermissions": {},
}


class KamajiTenant:
    def __init__(
        self,
        kamaji: Kamaji,
        namespace: str,
        name: str,
        spec: Document | None = None,
        *,
        schema: str | None = None,
        days: int = 365,
        **metadata: Any,
    ) -> None:
        """Its certificates end in `days`."""
        self.kamaji, self.namespace, self.name = kamaji, namespace, name
        self.spec, self.kubectl = merge(_DEFAULTED, spec or {}), kamaji.handles.within(namespace)
        self.store = kamaji.stores[self.spec["dataStore"]]
        self.has_konnectivity = "konnectivity" in self.spec.get("addons", {})
        finalizers = ["finalizer.kamaji.clastix.io", "finalizer.kamaji.clastix.io/soot"]
        self._resource = kamaji.create(
            resource(name, self.spec, namespace=namespace, finalizers=finalizers, **metadata)
        )
        self.schema = schema or self._resource["metadata"]["uid"]
        ports = {"kube-apiserver": 6443} | ({"konnectivity-server": 8132} if self.has_konnectivity else {})
        selector = {"kamaji.clastix.io/name": name}
        service = {"selector": selector, "ports": [{"name": key, "port": port} for key, port in ports.items()]}
        self.address = self._create("v1", "Service", "service", name, spec=service)["spec"]["clusterIP"]
        self.ca, self._days = Authority.new("kubernetes"), days
        self.files = self._keys() | self._storage()
        for part, files in self.files.items():
            self._create_secret(part, files)
        if self.has_konnectivity:
            self._create("v1", "ConfigMap", EGRESS_CONFIG, f"{name}-{EGRESS_CONFIG}", data=_egress_selector())
        self._create("v1", "ConfigMap", "kubeadmconfig", f"{name}-kubeadmconfig", data={"InitConfiguration": "{}"})
        body = {key: self.spec["controlPlane"]["deployment"][key] for key in ("replicas", "strategy")}
        body |= {"selector": {"matchLabels": selector}, "template": pod_template(self)}
        self._create("apps/v1", "Deployment", "deployment", name, spec=body)
        self.report()

    @property
    def kubeconfig(self) -> str:
        return self.files["admin-kubeconfig"]["admin.conf"]

    def checksum(self, part: str) -> str:
        joined = "".join(text for _, text in sorted(self.files[part].items()))
        return hashlib.md5(joined.encode(), usedforsecurity=False).hexdigest()

    def is_ready(self) -> bool:
        deployment = self.kamaji.client.get(kinds.DEPLOYMENT.path(self.namespace, self.name))
        return bool(at_path(deployment, "status.readyReplicas"))

    def report(self, **changes: Any) -> None:
        """Writes the status, with the empty values that Go leaves in it."""

        def of(part: str) -> Document:
            return {"secretName": f"{self.name}-{part}", "checksum": self.checksum(part)}

        state = "Ready" if self.spec["controlPlane"]["deployment"]["replicas"] else "Sleeping"
        status = {
            "addons": {"konnectivity": {"enabled": False, "agent": {}, "certificate": {}, "service": {"name": ""}}},
            "certificates": {"ca": of("ca"), "sa": of("sa-certificate"), "etcd": {"ca": {}}},
            "controlPlaneEndpoint": f"{self.address}:6443",
            "kubeconfig": {"admin": of("admin-kubeconfig")},
            "kubernetesResources": {"version": {"status": state, "version": self.spec["kubernetes"]["version"]}},
            "observedGeneration": self._resource["metadata"]["generation"],
            "storage": {
                "config": of("datastore-config"),
                "dataStoreName": self.spec["dataStore"],
                "driver": self.store.spec()["driver"],
                "setup": {"schema": self.schema, "user": self.schema, "checksum": self.checksum("datastore-config")},
            },
        }
        headers, path = {"Content-Type": "application/merge-patch+json"}, f"{path_of(self._resource)}/status"
        self.kamaji.client.call(
            "PATCH", path, {"status": merge(status, changes)}, query={"fieldManager": "kamaji"}, headers=headers
        )

    def _create(
        self, api_version: str, kind: str, component: str, name: str, metadata: Document | None = None, **body: Any
    ) -> Document:
        labels = {"project": "kamaji", "name": self.name, "component": component}
        ours = {
            "name": name,
            "namespace": self.namespace,
            "labels": {f"kamaji.clastix.io/{key}": value for key, value in labels.items()},
            "ownerReferences": [owner_reference(self._resource)],
        }
        return self.kamaji.create(
            {"apiVersion": api_version, "kind": kind, "metadata": merge(ours, metadata or {}), **body}
        )

    def _create_secret(self, part: str, files: dict[str, str]) -> None:
        metadata: Document = {"annotations": {"kamaji.clastix.io/checksum": self.checksum(part)}}
        if part == "datastore-config":
            metadata["finalizers"] = ["finalizer.kamaji.clastix.io/datastore-secret"]
        if not files:
            metadata = {"labels": None, "ownerReferences": None}
        kind = "kubernetes.io/tls" if part == "konnectivity-certificate" else "Opaque"
        self._create("v1", "Secret", part, f"{self.name}-{part}", metadata, stringData=files, type=kind)

    def _keys(self) -> dict[str, dict[str, str]]:
        ca, front, signing, days = self.ca, Authority.new("front-proxy-ca"), new_key(), self._days
        inner = f"{self.name}.{self.namespace}.svc"
        hosts = [
            "localhost",
            "127.0.0.1",
            self.name,
            inner,
            self.address,
            "10.96.0.1",
            "kubernetes",
            "kubernetes.default",
        ]

        def login(host: str, user: str, group: str | None = None) -> str:
            pair, server = ca.issue(user, group, days=days), f"https://{host}:6443"
            return kubeconfig(cluster=self.name, server=server, ca_bundle=ca.pair.certificate, user=user, pair=pair)

        admins = {"admin": "kubeadm:cluster-admins", "super-admin": "system:masters"}
        files = {
            "ca": pair_files("ca", ca.pair) | pair_files("tls", ca.pair),
            "front-proxy-ca-certificate": pair_files("front-proxy-ca", front.pair),
            "sa-certificate": {"sa.key": key_text(signing), "sa.pub": public_text(signing)},
            "api-server-certificate": pair_files("apiserver", ca.issue("kube-apiserver", hosts=hosts, days=days)),
            "api-server-kubelet-client-certificate": pair_files(
                "apiserver-kubelet-client", ca.issue("kube-apiserver-kubelet-client")
            ),
            "front-proxy-client-certificate": pair_files("front-proxy-client", front.issue("front-proxy-client")),
            "admin-kubeconfig": {
                f"{who}.{suffix}": login(host, f"kubernetes-{who}", group)
                for who, group in admins.items()
                for suffix, host in (("conf", self.address), ("svc", inner))
            },
            **{
                f"{program}-kubeconfig": {f"{program}.conf": login("127.0.0.1", f"system:kube-{program}")}
                for program in ("controller-manager", "scheduler")
            },
        }
        if self.has_konnectivity:
            user = ("system:konnectivity-server", "system:masters")
            files["konnectivity-certificate"] = pair_files("tls", ca.issue(*user))
            files["konnectivity-kubeconfig"] = {"konnectivity-server.conf": login("localhost", *user)}
        return files

    def _storage(self) -> dict[str, dict[str, str]]:
        store, name, password, certificate = self.store, self.schema, str(uuid4()), {}
        if isinstance(store, Postgresql):
            query(store, f"CREATE ROLE \"{name}\" LOGIN PASSWORD '{password}'")
            query(store, f'CREATE DATABASE "{name}" OWNER "{name}"')
        elif store.uses_kine:
            query(store, f"CREATE DATABASE `{name}`")
            query(store, f"CREATE USER `{name}`@`%` IDENTIFIED BY '{password}'")
            query(store, f"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX ON `{name}`.* TO `{name}`@`%`")
        else:
            assert isinstance(store, Etcd)
            grant = f"role grant-permission {name} --prefix readwrite /{name}/"
            for step in (f"user add {name} --no-password", f"role add {name}", grant, f"user grant-role {name} {name}"):
                # Two tenants of Kamaji can be given the same names.
                attempt(*store.etcdctl(), *step.split(), env={})
            issuer = access_to(store.spec()).issuer
            assert issuer
            certificate = {"ca.crt": issuer.certificate} | pair_files(
                "server", Authority.of(issuer).issue(name, "system:masters", days=3650)
            )
        address = f"{store.host}:{store.port}" if store.uses_kine else ""
        config = {"DB_CONNECTION_STRING": address, "DB_SCHEMA": name, "DB_USER": name, "DB_PASSWORD": password}
        return {"datastore-config": config, "datastore-certificate": certificate}


def _egress_selector() -> dict[str, str]:
    connection = {
        "proxyProtocol": "GRPC",
        "transport": {"uds": {"udsName": "/run/konnectivity/konnectivity-server.socket"}},
    }
    head = {"apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration"}
    return {
        "egress-selector-configuration.yaml": json.dumps(
            head | {"egressSelections": [{"name": "cluster", "connection": connection}]}
        )
    }
