import json

from tests.support import specs
from tests.support.clients.rest import expect, ready_condition
from tests.support.controller.pods import image_missing
from tests.support.sandbox.snapshots import objects
from tests.support.specs import deployment, version

OLD, NEW = "v1.33.4", "v1.34.3"


def test_a_new_port_and_name_reach_everything_in_one_rollout(installation, api, tenant):
    kubectl, ca = installation.beside(tenant), installation.secrets(tenant)["ca"]
    generation, old_pods = kubectl.get("deployment/acme")["metadata"]["generation"], kubectl.names("pods")

    accepted = api.change(tenant, spec={"networkProfile": {"port": 443, "certSANs": ["api.acme.test"]}})
    changed = api.settle(accepted)

    assert accepted["status"]["phase"] == "Updating"
    assert not old_pods & kubectl.names("pods")
    assert changed["status"]["endpoint"].endswith(":443")
    assert installation.inside(tenant).works("get", "nodes", "--tls-server-name=api.acme.test")
    assert installation.secrets(tenant)["ca"] == ca
    assert len(kubectl.items("replicasets")) == 2
    assert kubectl.get("deployment/acme")["metadata"]["generation"] <= generation + 2


def test_a_tenant_whose_image_cannot_start_says_so_fails_and_can_be_mended(installation, api, tenant, clock, until):
    def images(**settings):
        return deployment(registrySettings=settings)

    def crash_loop(pod):
        (scheduler,) = (one for one in pod["spec"]["containers"] if one["name"] == "kube-scheduler")
        state = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": {"exitCode": 1}}}
        status = {"name": scheduler["name"], "image": scheduler["image"], "imageID": "", "restartCount": 2, **state}
        return {"containerStatuses": [status | {"ready": False}]} if "controller" in scheduler["image"] else None

    installation.pods.fault_of = lambda pod: image_missing(pod) or crash_loop(pod)
    missing = api.create("missing", spec=images(tagSuffix="-missing"))
    wrong = api.create("wrong", spec=images(schedulerImage="kube-controller-manager"))
    broken_update = api.change(tenant, spec=images(apiServerImage="missing"))
    faulty = ((missing, "ImagePullFailed"), (wrong, "ContainerFailing"), (broken_update, "ImagePullFailed"))
    for subject, reason in faulty:
        installation.reaches(subject, reason)
    clock.move(seconds=290)
    installation.make_passes(missing, 1)
    assert api.outcome(missing, 0)["state"] == "running"

    clock.move(seconds=10)

    errors = [api.outcome(subject)["error"] for subject, _ in faulty]
    assert [error["reason"] for error in errors] == [reason for _, reason in faulty]
    assert "registry.k8s.io/kube-apiserver:v1.34.3-missing" in errors[0]["message"]
    assert "kube-scheduler" in errors[1]["message"]
    assert api.outcome(missing)["state"] == "failed"
    failed, its_resource = api.read(missing), installation.beside(missing).get("tcp/missing")
    assert (failed["status"]["phase"], ready_condition(failed)["reason"]) == ("Failed", "ImagePullFailed")
    assert its_resource["status"]["conditions"][0]["reason"] == "ImagePullFailed"

    assert installation.inside(tenant).works("get", "nodes")
    last_event = api.events(tenantId=tenant["id"], type="tenant.phase_changed")[-1]["data"]
    for told in (errors[2], ready_condition(api.read(tenant)), last_event):
        assert told["message"].startswith("The API still serves. The image registry.k8s.io/missing")
    assert "serves" not in errors[0]["message"]

    deleting = api.remove(wrong)
    mended = [api.change(missing, spec=images(tagSuffix=None)), api.change(tenant, spec=images(apiServerImage=None))]
    # Kubernetes keeps the pod with the missing image until its successor is ready.
    installation.pods.fault_of = lambda pod: image_missing(pod) or {"phase": "Pending"}
    until(lambda: len(installation.beside(missing).names("pods")) == 2, "it has the old pod and a new one")
    installation.make_passes(missing, 1)
    assert ready_condition(api.read(missing))["reason"] == "PodsStarting"
    installation.pods.fault_of = image_missing
    assert [api.settle(subject)["status"]["phase"] for subject in mended] == ["Ready", "Ready"]
    api.succeed(deleting)


def test_a_change_that_takes_effect_after_its_deadline_says_when(installation, api, clock, until):
    installation.pods.fault_of = lambda _: {"phase": "Pending"}
    late = api.create("late")
    installation.reaches(late, "PodsStarting")
    clock.move(seconds=300)
    assert [api.outcome(late)[field] for field in ("state", "recoveredAt")] == ["failed", None]

    installation.pods.fault_of = lambda _: None
    until(lambda: api.read(late)["status"]["phase"] == "Ready", "it is Ready")

    recovered = api.outcome(late)
    assert (recovered["state"], recovered["recoveredAt"] >= recovered["finishedAt"]) == ("failed", True)


def test_every_field_reaches_the_cluster_costs_no_idle_write_and_leaves_again(installation, api):
    name = "acme"
    bare = json.dumps(specs.resource(name, specs.ASLEEP))
    made = api.settle(api.applied(bare))
    original, kubectl = objects(installation, made), installation.beside(made)

    # Its service account does not exist, so it gets no pods.
    api.change(made, spec=specs.EXTENDED, files=specs.FILES)

    installation.reaches(made, "PodsRejected")
    assert kubectl.get("poddisruptionbudget", name)["spec"]["maxUnavailable"] == 1
    assert installation.writes_of_idle_passes(made) == []
    api.settle(api.applied(bare))
    api.settle(api.change(made, files=None))
    assert objects(installation, made) == original


def on_both(metadata):
    return {"controlPlane": {part: {"additionalMetadata": metadata} for part in ("service", "deployment")}}


def test_what_others_label_stays_and_a_dropped_key_goes_alone(installation, api, tenant):
    kubectl, ours = installation.beside(tenant), {"labels": {"a": "1", "b": "2"}, "annotations": {"c": "3"}}
    api.settle(api.change(tenant, spec=on_both(ours)))
    pods, names = kubectl.names("pods"), ("service/acme", "deployment/acme", "secret/acme-ca")

    kubectl("label", *names, "theirs=1")
    kubectl("annotate", *names, "theirs=1")
    assert installation.writes_of_idle_passes(tenant) == []
    api.settle(api.change(tenant, spec=on_both({"labels": {"a": None}})))

    for name in names:
        metadata = kubectl.get(name)["metadata"]
        assert metadata["labels"]["theirs"] == metadata["annotations"]["theirs"] == "1"
        assert {"a", "b"} & metadata["labels"].keys() == (set() if name.startswith("secret") else {"b"})
    assert kubectl.names("pods") == pods


def test_a_tenant_with_no_replicas_is_upgraded_and_keeps_its_data_and_its_revocations(installation, api):
    api.make("versions", name=OLD)
    made = api.settle(api.create("acme", spec=version(OLD)))
    admin, doomed, path = installation.inside(made), api.credential(made), f"/tenants/{made['id']}/credentials"
    admin("create", "configmap", "marker")

    asleep = api.settle(api.scale(made, 0))
    raised = api.settle(api.change(made, spec=version(NEW)))

    assert (asleep["status"]["phase"], installation.beside(made).every_item("pods")) == ("Sleeping", [])
    assert (raised["operation"]["kind"], raised["status"]["phase"]) == ("upgrade", "Sleeping")
    assert expect(api.post(path), 409)["reason"] == "TenantAsleep"
    assert expect(api.delete(f"{path}/{doomed['id']}"), 202)["state"] == "revoking"
    awake = api.settle(api.act(made, "wake"))["status"]
    assert (awake["version"], awake["endpoint"], awake["readyReplicas"]) == (NEW, made["status"]["endpoint"], 1)
    assert admin.works("get", "configmap/marker")
    assert "forbidden" in installation.kubectl_with(doomed["kubeconfig"]).attempt("get", "pods").stderr
