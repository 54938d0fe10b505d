import json

from tests.support.clients.rest import expect


def replicas(api, tenant):
    return expect(api.get(f"/tenants/{tenant['id']}/scale"), 200)["replicas"]


def test_kubectl_scale_flows_back_and_restarts_nothing(installation, api, tenant, until):
    kubectl = installation.beside(tenant)
    before = kubectl.names("pods")

    kubectl("scale", "tcp", "acme", "--replicas=2")

    until(lambda: replicas(api, tenant) == 2, "the API shows the count")
    scaled = api.settle(api.read(tenant))
    assert (scaled["operation"]["kind"], scaled["status"]["readyReplicas"]) == ("scale", 2)
    assert before < kubectl.names("pods")
    assert kubectl.names("poddisruptionbudgets") == {"acme"}
    assert installation.writes_of_idle_passes(tenant) == []
    assert kubectl.get("tcp/acme")["spec"]["controlPlane"]["deployment"]["replicas"] == 2

    api.settle(api.scale(tenant, 1))
    assert (len(kubectl.names("pods")), kubectl.names("poddisruptionbudgets")) == (1, set())
    assert installation.writes_of_idle_passes(tenant) == []
    assert replicas(api, tenant) == 1


def test_any_other_edit_of_the_count_is_put_back(installation, api, tenant, until):
    kubectl = installation.beside(tenant)

    kubectl.patch("tcp/acme", {"spec": {"controlPlane": {"deployment": {"replicas": 3}}}})

    until(lambda: kubectl.get("tcp/acme")["spec"]["controlPlane"]["deployment"]["replicas"] == 1, "it is put back")
    assert replicas(api, tenant) == 1
    assert "less than or equal to 15" in kubectl.attempt("scale", "tcp", "acme", "--replicas=16").stderr


def test_an_autoscaler_reads_the_scale_and_its_selector(installation, api, tenant, until):
    kubectl = installation.beside(tenant)
    path = f"/apis/kamaji.clastix.io/v1alpha1/namespaces/{tenant['status']['namespace']}/tenantcontrolplanes/acme/scale"
    status = json.loads(kubectl("get", f"--raw={path}"))["status"]
    assert (status["replicas"], kubectl.names("pods", f"--selector={status['selector']}")) == (1, kubectl.names("pods"))
    target = {"apiVersion": "kamaji.clastix.io/v1alpha1", "kind": "TenantControlPlane", "name": "acme"}
    head = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "acme"}}

    kubectl.apply(head | {"spec": {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 3}})

    def reasons():
        return {c["type"]: c["reason"] for c in kubectl.get("hpa/acme").get("status", {}).get("conditions", ())}

    until(lambda: replicas(api, tenant) == 2, "the autoscaler's minimum reaches the API")
    # The cluster has no metrics. Without a selector the reason would be InvalidSelector.
    assert until(lambda: reasons().get("ScalingActive"), "it has looked for metrics") == "FailedGetResourceMetric"
