"""What Cluster API's Kamaji provider does to a TenantControlPlane, and what it reads."""

from planeyard_core.models.merge import merge
from planeyard_worker.kube import kinds
from planeyard_worker.render.resource import owner_reference
from tests.support.clients.rest import reason
from tests.support.kamaji.operator import installed_kamaji
from tests.support.kamaji.tenant import KamajiTenant
from tests.support.specs import ASLEEP, resource

NO_METADATA = {"labels": None, "annotations": {}}
# Go writes a struct even if it is empty, and the zero value of a field without `omitempty`.
UNSET = {
    "dataStore": "",
    "dataStoreSchema": "",
    "dataStoreUsername": "",
    "dataStoreOverrides": [],
    "writePermissions": {},
    "addons": {},
    "kubernetes": {
        "version": "v1.34.3",
        "kubelet": {"cgroupfs": "", "preferredAddressTypes": []},
        "admissionControllers": None,
    },
    "networkProfile": {
        "address": "",
        "port": 0,
        "certSANs": [],
        "serviceCidr": "",
        "podCidr": "",
        "dnsServiceIPs": None,
        "clusterDomain": "",
    },
    "controlPlane": {
        "service": {"serviceType": "ClusterIP", "additionalMetadata": NO_METADATA},
        "deployment": {
            "replicas": 1,
            **{
                name: {}
                for name in ("registrySettings", "strategy", "resources", "extraArgs", "additionalVolumeMounts")
            },
            **dict.fromkeys(("additionalMetadata", "podAdditionalMetadata"), NO_METADATA),
            **dict.fromkeys(("runtimeClassName", "serviceAccountName"), ""),
            **dict.fromkeys(("affinity", "tolerations", "nodeSelector", "additionalContainers")),
        },
    },
}
# Kamaji has filled these in, and the provider's next update takes them out again.
DEFAULTED = {"networkProfile": {"dnsServiceIPs": ["10.96.0.10"], "port": 6443, "serviceCidr": "10.96.0.0/16"}}


class Provider:
    def __init__(self, cluster, team):
        self._client, self._path = cluster.client, kinds.TENANT_CONTROL_PLANE.path(team.name, "capi")
        owner = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "capi"}}
        made = self._client.call("POST", kinds.CONFIG_MAP.path(team.name), owner)
        self.metadata = {
            "ownerReferences": [owner_reference(made)],
            "labels": {"cluster.x-k8s.io/cluster-name": "capi"},
        }

    def read(self):
        return self._client.get(self._path)

    def write(self, spec):
        """Replaces the spec, the labels and the annotations, and sends the status back as it was read."""
        if live := self.read():
            metadata = live["metadata"] | self.metadata | {"annotations": {}}
            return self._client.call("PUT", self._path, live | {"metadata": metadata, "spec": spec})
        return self._client.call(
            "POST", self._path.rpartition("/")[0], resource("capi", spec, **self.metadata) | {"status": {}}
        )


def test_the_provider_gets_what_it_reads_and_neither_side_undoes_the_other(installation, cluster, api, team, until):
    provider = Provider(cluster, team)
    provider.write(UNSET)
    tenant = team.reaches("capi", "Ready")
    status, secrets = provider.read()["status"], installation.secrets(tenant)

    assert f"https://{status['controlPlaneEndpoint']}" == tenant["status"]["endpoint"]
    assert status["kubernetesResources"]["version"] == {"status": "Ready", "version": "v1.34.3"}
    counts = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas", "updatedReplicas"), 1)
    assert (
        status["kubernetesResources"]["deployment"].items()
        >= (counts | {"selector": "kamaji.clastix.io/name=capi"}).items()
    )
    assert (status["kubeconfig"]["admin"]["secretName"], status["certificates"]["ca"]["secretName"]) == (
        "capi-admin-kubeconfig",
        "capi-ca",
    )
    assert installation.kubectl_with(secrets["admin-kubeconfig"]["admin.conf"]).works("get", "nodes")
    assert f"https://capi.{team.name}.svc:6443" in secrets["admin-kubeconfig"]["admin.svc"]
    assert [secrets["ca"][f"tls.{part}"] for part in ("crt", "key")] == [
        secrets["ca"][f"ca.{part}"] for part in ("crt", "key")
    ]
    assert team.kubectl.get("secret/capi-ca")["metadata"]["ownerReferences"][0]["kind"] == "TenantControlPlane"

    team.kubectl("label", "secret/capi-ca", "cluster.x-k8s.io/cluster-name=capi")
    template = team.kubectl.get("deployment/capi")["spec"]["template"]
    for spec in (merge(UNSET, DEFAULTED), UNSET):
        provider.metadata["labels"] = {"round": str(len(spec["networkProfile"]))}
        provider.write(spec)
        installation.make_passes(tenant, 2)
    settled = provider.read()["metadata"]["resourceVersion"]
    assert provider.write(UNSET)["metadata"]["resourceVersion"] == settled
    assert installation.writes_of_idle_passes(tenant) == []
    assert provider.read()["metadata"]["resourceVersion"] == settled
    assert (team.kubectl.get("deployment/capi")["spec"]["template"], api.read(tenant)["generation"]) == (
        template,
        tenant["generation"],
    )
    assert "cluster.x-k8s.io/cluster-name" in team.kubectl.get("secret/capi-ca")["metadata"]["labels"]
    assert reason(api.post(f"/tenants/{tenant['id']}/transfer", json={"project": "default"})) == "ManagedByController"


def test_the_provider_does_not_restart_a_tenant_that_has_been_adopted(installation, cluster, api, team):
    provider = Provider(cluster, team)
    with installed_kamaji(installation) as kamaji:
        kamaji.add_datastore("default", cluster.store("etcd"))
        KamajiTenant(kamaji, team.name, "capi", ASLEEP, **provider.metadata)
        kamaji.stop()
        installation.adopt()
        (tenant,), template = team.tenants(), team.kubectl.get("deployment/capi")["spec"]["template"]

        provider.write(merge(UNSET, ASLEEP, {"kubernetes": {"kubelet": {"cgroupfs": "systemd"}}}))
        installation.make_passes(tenant, 2)

        status = provider.read()["status"]
        assert (status["observedGeneration"], status["kubernetesResources"]["version"]) == (
            2,
            {"status": "Sleeping", "version": "v1.34.3"},
        )
        assert team.kubectl.get("deployment/capi")["spec"]["template"] == template
