"""Asks a tenant where the kinds are that only a plan's manifests name."""

from planeyard_core.models.base import Document
from planeyard_core.models.text import is_dns_label
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.kinds import Kind


class Discovery:
    def __init__(self, client: KubeClient) -> None:
        self._client = client
        self._resources: dict[str, list[Document]] = {}

    def locate(self, manifest: Document) -> tuple[Kind, str | None] | None:
        """Returns the object's kind and namespace, or None if the cluster does not serve that kind."""
        version = manifest["apiVersion"]
        if version not in self._resources:
            found = self._client.get(Kind(version, "", "").path().rstrip("/"))
            self._resources[version] = found["resources"] if found else []
        for resource in self._resources[version]:
            if resource["kind"] == manifest["kind"] and is_dns_label(resource["name"]):
                namespace = manifest["metadata"].get("namespace", "default") if resource["namespaced"] else None
                return Kind(version, resource["kind"], resource["name"]), namespace
        return None
