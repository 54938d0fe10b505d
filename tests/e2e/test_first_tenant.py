import json
import subprocess

from tests.support.clients.grpc_client import Rpc
from tests.support.clients.rest import expect
from tests.support.sandbox.installation import command_lines
from tests.support.waiting import until


def assert_runs_controllers(kubectl):
    kubectl("create", "deployment", "web", "--image=web", "--replicas=2")
    until(lambda: len(kubectl.items("pods")) == 2, "the Deployment gets its pods")
    assert len(kubectl.items("replicasets")) == 1

    def reasons():
        return {c["reason"] for pod in kubectl.items("pods") for c in pod["status"].get("conditions", [])}

    until(lambda: reasons() == {"Unschedulable"}, "the scheduler has looked at them")


def assert_no_secret_is_in_a_log_or_in_process_arguments(installation, tenant):
    sandbox, secrets = installation.sandbox, installation.secrets(tenant)
    state = sandbox.state
    hidden = [state.token, state.master_key, state.postgres_password, state.redis_password, "PRIVATE KEY"]
    hidden.append(secrets["datastore-config"]["DB_PASSWORD"])

    text = "".join(log.read_text(errors="replace") for log in sandbox.log_file("api").parent.iterdir())
    text += "".join(command_lines())

    assert "kube-apiserver" in text
    assert [secret for secret in hidden if secret in text] == []


def test_three_rest_calls_give_a_working_control_plane_and_one_more_erases_it(installation, api, new_name):
    tenant = expect(api.post("/tenants", json={"name": new_name()}), 202)
    operation = expect(api.get(f"/operations/{tenant['operation']['id']}?wait=60"), 200)
    credential = expect(api.post(f"/tenants/{tenant['id']}/credentials"), 201)

    assert (operation["state"], operation["stage"], operation["error"]) == ("succeeded", "Done", None)
    assert_runs_controllers(installation.kubectl_with(credential["kubeconfig"]))
    status = api.read(tenant)["status"]
    assert [status[key] for key in ("phase", "version", "replicas", "readyReplicas")] == ["Ready", "v1.34.3", 1, 1]
    assert f"server: {status['endpoint']}" in credential["kubeconfig"]
    assert {condition["status"] for condition in status["conditions"]} == {"True"}
    viewer = installation.inside(tenant, role="viewer")
    until(lambda: viewer.works("get", "pods"), "the tenant's controllers have filled in the role of a viewer")
    for forbidden in (("get", "secrets"), ("create", "configmap", "a")):
        assert "forbidden" in viewer.attempt(*forbidden).stderr
    (pod,) = installation.beside(tenant).items("pods")
    assert [container["restartCount"] for container in pod["status"]["containerStatuses"]] == [0, 0, 0]
    assert_no_secret_is_in_a_log_or_in_process_arguments(installation, tenant)
    login = installation.secrets(tenant)["datastore-config"]["DB_USER"]
    assert installation.etcd("get", "--prefix", "--keys-only", f"/{login}/")

    deleting = api.erase(tenant)
    until(lambda: login not in installation.etcd("user", "list"), "the login goes")
    assert installation.beside(tenant).every_item("pods") == []
    api.succeed(deleting)

    expect(api.get(f"/tenants/{tenant['id']}"), 404)
    assert installation.kubectl.get("namespace", status["namespace"]) == {}
    assert installation.etcd("get", "--prefix", "--keys-only", f"/{login}/") == ""
    assert login not in installation.etcd("role", "list")
    assert installation.sql("SELECT 1 FROM control_plane_keys WHERE control_plane_id = %s", tenant["id"]) == []
    assert api.create(tenant["name"])["status"]["namespace"] != status["namespace"]


def test_the_same_over_grpc_with_reflection_alone_and_with_the_stubs(installation, new_name):
    def grpcurl(method, request):
        flags = ["-plaintext", "-expand-headers", "-H", "authorization: Bearer ${TOKEN}", "-d", json.dumps(request)]
        command = [
            installation.programs["grpcurl"],
            *flags,
            installation.sandbox.grpc_address,
            f"planeyard.v1.{method}",
        ]
        return subprocess.run(command, env={"TOKEN": installation.sandbox.state.token}, capture_output=True, text=True)

    def call(method, key, **request):
        result = grpcurl(method, request)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)[key]

    tenant = call("TenantService/CreateTenant", "tenant", name=new_name())
    operation = call("OperationService/GetOperation", "operation", id=tenant["operation"]["id"], wait=60)
    credential = call("CredentialService/CreateCredential", "credential", tenantId=tenant["id"])

    assert operation["state"] == "succeeded"
    assert_runs_controllers(installation.kubectl_with(credential["kubeconfig"]))
    assert '"field": "name"' in grpcurl("TenantService/CreateTenant", {"name": "Bad"}).stderr

    rpc = Rpc(installation.sandbox.grpc_address, installation.sandbox.state.token)
    second = rpc("CreateCredential", tenant_id=tenant["id"])["credential"]
    kubectl = installation.kubectl_with(second.pop("kubeconfig"))
    assert rpc("GetOperation", id=operation["id"], wait=60)["operation"]["state"] == "succeeded"
    assert kubectl.works("get", "pods")
    listed = {one["id"]: one for one in rpc("ListCredentials", tenant_id=tenant["id"])["items"]}
    assert (listed.keys(), listed[second["id"]]) == ({credential["id"], second["id"]}, second)
    assert rpc("RevokeCredential", tenant_id=tenant["id"], id=second["id"])["credential"]["state"] == "revoked"
    until(lambda: not kubectl.works("get", "pods"), "the credential is refused")


def test_a_warm_pool_hands_out_a_running_pod_but_not_one_that_has_just_been_lost(installation, api, new_name):
    def member():
        ((namespace,),) = installation.sql("SELECT namespace FROM control_planes WHERE pool_id = %s", plan["id"])
        return installation.within(namespace)

    def vouched_until():
        return installation.sql("SELECT healthy_until FROM control_planes WHERE pool_id = %s", plan["id"])[0][0]

    plan = api.make("plans", name=new_name(), spec=api.plan()["spec"], dataStores=["etcd"])
    installation.keep_warm(1, plan["name"])
    member()("delete", "pods", "--all", "--wait=false")
    until(lambda: not api.plan(plan["name"])["warmReady"], "it is withheld", period=0.02)
    installation.keep_warm(1, plan["name"])
    # Each late event of the new pod withholds the member for one more pass. A patrol comes only once those are over.
    before = vouched_until()
    until(lambda: vouched_until() > before and api.plan(plan["name"])["warmReady"], "a patrol has found it healthy")
    (pod,) = member().items("pods")
    tenant = api.create(new_name(), plan=plan["name"])
    installation.keep_warm(0, plan["name"])

    assert (tenant["operation"]["warm"], tenant["operation"]["state"]) == (True, "succeeded")
    assert_runs_controllers(installation.inside(tenant))
    installation.make_passes(tenant, 1)
    (now,) = installation.beside(tenant).items("pods")
    assert (now["metadata"]["uid"], now["status"]["containerStatuses"]) == (
        pod["metadata"]["uid"],
        pod["status"]["containerStatuses"],
    )
