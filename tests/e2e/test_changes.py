from tests.support.rest import ready_condition
from tests.support.waiting import until


def pod_names(installation, tenant):
    return {pod["metadata"]["name"] for pod in installation.beside(tenant).items("pods")}


def test_scaling_up_restarts_nothing(installation, api, tenant):
    before = pod_names(installation, tenant)

    scaled = api.settle(api.scale(tenant, 2))

    assert (scaled["status"]["phase"], scaled["status"]["readyReplicas"]) == ("Ready", 2)
    assert before < pod_names(installation, tenant)
    api.settle(api.scale(tenant, 1))
    assert len(pod_names(installation, tenant)) == 1


def test_a_new_port_and_name_reach_everything_in_one_rollout(installation, api, tenant):
    kubectl, ca = installation.beside(tenant), installation.secrets(tenant)["ca"]
    generation, old_pods = kubectl.get("deployment/acme")["metadata"]["generation"], pod_names(installation, tenant)

    accepted = api.change(tenant, spec={"networkProfile": {"port": 443, "certSANs": ["api.acme.test"]}})
    changed = api.settle(accepted)

    assert accepted["status"]["phase"] == "Updating"
    assert not old_pods & pod_names(installation, tenant)
    assert changed["status"]["endpoint"].endswith(":443")
    assert installation.inside(tenant).works("get", "nodes", "--tls-server-name=api.acme.test")
    assert installation.secrets(tenant)["ca"] == ca
    assert len(kubectl.items("replicasets")) == 2
    assert kubectl.get("deployment/acme")["metadata"]["generation"] <= generation + 2


def test_a_tenant_whose_image_cannot_start_says_so_fails_and_can_be_mended(installation, api, tenant, new_name):
    def images(**settings):
        return {"controlPlane": {"deployment": {"registrySettings": settings}}}

    def error_after(subject, trouble):
        until(lambda: trouble in installation.beside(subject)("get", "pods", "--output=json"), f"a pod has {trouble}")
        installation.run_out_of_time(subject)
        return api.outcome(subject)["error"]

    missing = api.create(new_name("missing"), spec=images(tagSuffix="-missing"))
    wrong = api.create(new_name("wrong"), spec=images(schedulerImage="kube-controller-manager"))
    broken_update = api.change(tenant, spec=images(apiServerImage="nothing"))
    troubles = ((missing, "ImagePull"), (wrong, "CrashLoopBackOff"), (broken_update, "ImagePull"))
    errors = [error_after(*trouble) for trouble in troubles]

    assert [error["reason"] for error in errors] == ["ImagePullFailed", "ContainerFailing", "ImagePullFailed"]
    assert "registry.k8s.io/kube-apiserver:v1.34.3-missing" in errors[0]["message"]
    assert "kube-scheduler" in errors[1]["message"]
    assert api.outcome(missing)["state"] == "failed"
    assert (api.read(missing)["status"]["phase"], ready_condition(api.read(missing))["reason"]) == (
        "Failed",
        "ImagePullFailed",
    )
    assert (
        installation.beside(missing).get("tcp", missing["name"])["status"]["conditions"][0]["reason"]
        == "ImagePullFailed"
    )

    until(lambda: api.post(f"/tenants/{tenant['id']}/credentials").status_code == 201, "the old pod still serves")
    deleting = api.remove(wrong)
    mended = [api.change(missing, spec=images(tagSuffix=None)), api.change(tenant, spec=images(apiServerImage=None))]
    assert [api.settle(subject)["status"]["phase"] for subject in mended] == ["Ready", "Ready"]
    api.succeed(deleting)
