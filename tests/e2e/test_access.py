import subprocess

import yaml

from tests.support.installation import command_lines
from tests.support.rest import expect
from tests.support.specs import refusing_policy
from tests.support.waiting import until


def binding_of(credential):
    return f"clusterrolebinding/planeyard:credential:{credential['id']}"


def test_a_viewer_reads_but_neither_writes_nor_sees_secrets(installation, tenant):
    viewer = installation.inside(tenant, role="viewer")

    assert viewer.works("get", "pods")
    for forbidden in (("get", "secrets"), ("create", "configmap", "a")):
        assert "forbidden" in viewer.attempt(*forbidden).stderr


def test_revoking_one_credential_leaves_another_working(installation, api, tenant, admin):
    credential = api.credential(tenant)
    kubectl, path = installation.kubectl_with(credential["kubeconfig"]), f"/tenants/{tenant['id']}/credentials"
    # Its holder tries to hide the binding from us, and to keep it.
    kubectl("label", binding_of(credential), "planeyard.io/access-")
    kubectl.patch(binding_of(credential), {"metadata": {"finalizers": ["example.test/keep"]}})

    revoked = expect(api.delete(f"{path}/{credential['id']}"), 202)

    assert revoked["state"] == "revoked"
    until(lambda: "forbidden" in kubectl.attempt("get", "pods").stderr, "the credential is refused")
    assert admin.works("get", "pods")
    assert revoked in expect(api.get(path), 200)["items"]
    assert "kubeconfig" not in api.get(path).text
    assert expect(api.delete(f"{path}/{credential['id']}"), 202) == revoked


def test_credentials_do_not_need_the_management_clusters_api(installation, api, tenant):
    with installation.stopped("kube-apiserver"):
        credential = api.credential(tenant)
        assert installation.kubectl_with(credential["kubeconfig"]).works("get", "pods")
        assert expect(api.delete(f"/tenants/{tenant['id']}/credentials/{credential['id']}"), 202)["state"] == "revoked"

    until(lambda: installation.kubectl.works("get", "--raw=/readyz"), "the cluster is back")
    until(lambda: api.read(tenant)["status"]["phase"] == "Ready", "the tenant is Ready")


def test_a_credential_expires(installation, api, tenant, admin):
    api.credential(tenant, ttlSeconds=1)
    # Longer than the API may take to issue it.
    credential = api.credential(tenant, ttlSeconds=20)
    kubectl = installation.kubectl_with(credential["kubeconfig"])

    assert kubectl.works("get", "pods")
    until(lambda: "logged in" in kubectl.attempt("get", "pods").stderr, "the certificate is refused")
    installation.make_passes(tenant, 1)

    listed = expect(api.get(f"/tenants/{tenant['id']}/credentials"), 200)["items"]
    assert [item["state"] for item in listed if item["id"] == credential["id"]] == ["expired"]
    assert admin.get(binding_of(credential)) == {}


def test_a_repeat_gets_the_same_kubeconfig_though_it_is_not_stored_in_the_clear(installation, api, tenant):
    def issue():
        return expect(api.post(f"/tenants/{tenant['id']}/credentials", headers={"Idempotency-Key": "again"}), 201)

    first = issue()

    assert issue() == first
    key = yaml.safe_load(first["kubeconfig"])["users"][0]["user"]["client-key-data"]
    assert key not in repr(installation.sql("SELECT * FROM idempotency_keys, grants"))


def test_bindings_that_the_owner_breaks_are_put_back(installation, tenant, admin):
    binding = admin.get("clusterrolebinding/kubeadm:cluster-admins")
    weaker = binding | {
        "metadata": {"name": "kubeadm:cluster-admins"},
        "roleRef": binding["roleRef"] | {"name": "view"},
    }
    # A patrol between the two steps would put ours back, and a binding's role cannot be changed.
    with installation.stopped("worker"):
        admin("delete", "clusterrolebinding/kubeadm:cluster-admins")
        admin.apply(weaker)

    installation.make_passes(tenant, 1)

    assert admin.get("clusterrolebinding/kubeadm:cluster-admins")["roleRef"]["name"] == "cluster-admin"


def test_trouble_inside_a_ready_tenant_sets_a_condition_and_not_the_phase(installation, api, tenant, admin):
    credential = api.credential(tenant)
    admin.apply(*refusing_policy("keep", "*", "clusterrolebindings", ["DELETE"]))

    def condition():
        return next(c for c in api.read(tenant)["status"]["conditions"] if c["type"] == "TenantObjectsReady")

    until(lambda: not admin.works("delete", binding_of(credential), "--dry-run=server"), "the policy is in force")
    assert expect(api.delete(f"/tenants/{tenant['id']}/credentials/{credential['id']}"), 202)["state"] == "revoking"

    until(lambda: condition()["reason"] == "TenantObjectsBlocked", "the condition says so")
    assert api.read(tenant)["status"]["phase"] == "Ready"
    assert installation.inside(tenant).works("get", "nodes")
    admin("delete", "validatingadmissionpolicybinding/keep")
    until(lambda: condition()["status"] == "True", "the condition clears")


def test_tenants_are_strangers(installation, api, tenant, admin, new_name):
    other = api.settle(api.create(new_name()))
    ours, theirs = installation.secrets(tenant), installation.secrets(other)

    # Past the check of the server's certificate, which would stop the client first.
    crossing = admin.attempt("get", "pods", f"--server={other['status']['endpoint']}", "--insecure-skip-tls-verify")
    assert "logged in" in crossing.stderr

    for name, text in ours["datastore-certificate"].items():
        (installation.scratch / name).write_text(text)

    def etcdctl(*arguments):
        flags = ["--cacert=ca.crt", "--cert=server.crt", "--key=server.key"]
        endpoint = f"--endpoints=https://{installation.sandbox.addresses.node}:2379"
        command = [installation.programs["etcdctl"], endpoint, *flags, *arguments]
        return subprocess.run(command, cwd=installation.scratch, env={}, capture_output=True, text=True)

    our_prefix, their_prefix = (f"/{secrets['datastore-config']['DB_SCHEMA']}/" for secrets in (ours, theirs))
    assert our_prefix in etcdctl("get", "--prefix", "--keys-only", our_prefix).stdout
    for denied in (("get", "--prefix", their_prefix), ("put", f"{their_prefix}x", "y"), ("get", "--prefix", "/")):
        assert "permission denied" in etcdctl(*denied).stderr
    assert "permission denied" in etcdctl("user", "list").stderr


def test_secrets_stay_out_of_logs_and_process_arguments(installation, tenant, admin):
    sandbox, secrets = installation.sandbox, installation.secrets(tenant)
    state = sandbox.state
    hidden = [state.token, state.master_key, state.postgres_password, state.redis_password, "PRIVATE KEY"]
    hidden.append(secrets["datastore-config"]["DB_PASSWORD"])

    text = "".join(log.read_text(errors="replace") for log in sandbox.log_file("api").parent.iterdir())
    text += "".join(command_lines())

    assert "kube-apiserver" in text
    assert [secret for secret in hidden if secret in text] == []
