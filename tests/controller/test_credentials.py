"""Kubeconfigs and join tokens, tried against the tenant's own API server."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import yaml

from planeyard_sandbox.shell import run
from planeyard_worker.controllers.control_plane.inside import access
from tests.support import waiting
from tests.support.clients.rest import Rest, expect, ready_condition
from tests.support.specs import refusing_policy


def binding_of(credential):
    return f"clusterrolebinding/planeyard:credential:{credential['id']}"


def test_revoking_one_credential_leaves_another_working(installation, api, tenant, admin, until):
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
    told = [event for event in api.events(type="credential.*") if event["subject"] == credential["id"]]
    assert [(event["type"], event["actor"]["role"]) for event in told] == [
        ("credential.created", "admin"),
        ("credential.revoked", "admin"),
    ]


def test_kubeconfigs_of_two_tenants_of_one_name_merge_and_a_renewal_keeps_its_names(installation, api, tenant):
    api.make("projects", name="other")
    namesake = api.settle(api.create(tenant["name"], project="other"))
    first, second, renewed = (installation.inside(one) for one in (tenant, namesake, tenant))
    second("create", "namespace", "second")
    files = {"KUBECONFIG": f"{first.kubeconfig}:{second.kubeconfig}"}

    merged = installation.kubectl_with(run(installation.programs["kubectl"], "config", "view", "--flatten", env=files))

    contexts = [one("config", "current-context").strip() for one in (first, second, renewed)]
    assert [merged.works(f"--context={one}", "get", "namespace/second") for one in contexts] == [False, True, False]
    assert merged.works(f"--context={contexts[0]}", "get", "namespaces")
    assert first("config", "view") == renewed("config", "view")


def test_credentials_do_not_need_the_management_clusters_api(installation, api, tenant, cluster_outage, until):
    with cluster_outage():
        credential = api.credential(tenant)
        assert installation.kubectl_with(credential["kubeconfig"]).works("get", "pods")
        assert expect(api.delete(f"/tenants/{tenant['id']}/credentials/{credential['id']}"), 202)["state"] == "revoked"
        assert ready_condition(api.read(tenant))["reason"] == "ClusterUnreachable"

    until(lambda: api.read(tenant)["status"]["phase"] == "Ready", "the tenant is Ready")


def test_a_credential_expires(installation, api, tenant, admin, clock):
    # The clock is hours behind the API server's, for which the brief one has expired already.
    brief = api.credential(tenant, ttlSeconds=1)
    assert admin.get(binding_of(brief))

    clock.move(seconds=1)
    installation.make_passes(tenant, 1)

    assert "logged in" in installation.kubectl_with(brief["kubeconfig"]).attempt("get", "pods").stderr
    listed = expect(api.get(f"/tenants/{tenant['id']}/credentials"), 200)["items"]
    assert [item["state"] for item in listed if item["id"] == brief["id"]] == ["expired"]
    assert admin.get(binding_of(brief)) == {}


def test_a_credential_that_expires_before_a_worker_gets_to_it_is_still_answered(installation, api, tenant, clock):
    with Rest(str(api.base_url), api.token) as plain, ThreadPoolExecutor(1) as pool:
        answer = pool.submit(plain.credential, tenant, ttlSeconds=1)
        waiting.until(lambda: installation.sql("SELECT 1 FROM grants WHERE bound_at IS NULL"), "it is asked for")
        clock.move(seconds=1)
        installation.work()

        assert "kubeconfig" in answer.result()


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
    admin("delete", "clusterrolebinding/kubeadm:cluster-admins")
    admin.apply(weaker)

    installation.make_passes(tenant, 1)

    assert admin.get("clusterrolebinding/kubeadm:cluster-admins")["roleRef"]["name"] == "cluster-admin"


def test_a_fault_inside_a_ready_tenant_sets_a_condition_and_not_the_phase(installation, api, tenant, admin, until):
    credential = api.credential(tenant)
    admin.apply(*refusing_policy("keep", "*", "clusterrolebindings", ["DELETE"]))

    def condition():
        return next(c for c in api.read(tenant)["status"]["conditions"] if c["type"] == "TenantObjectsReady")

    until(lambda: not admin.works("delete", binding_of(credential), "--dry-run=server"), "the policy is in force")
    assert expect(api.delete(f"/tenants/{tenant['id']}/credentials/{credential['id']}"), 202)["state"] == "revoking"

    until(lambda: condition()["reason"] == "TenantObjectsBlocked", "the condition says so")
    assert "Its owner has to mend a webhook or a policy" in condition()["message"]
    assert api.read(tenant)["status"]["phase"] == "Ready"
    assert installation.inside(tenant).works("get", "nodes")
    admin("delete", "validatingadmissionpolicybinding/keep")
    until(lambda: condition()["status"] == "True", "the condition clears")


def test_a_slow_tenant_without_webhooks_is_the_providers_to_look_at(installation, api, tenant, monkeypatch):
    ask = access.ask_if_serving

    def ask_until_the_time_is_spent(current, tenant_api, client):
        serves, client._spent_at = ask(current, tenant_api, client), 0
        return serves

    monkeypatch.setattr(access, "ask_if_serving", ask_until_the_time_is_spent)

    installation.make_passes(tenant, 1)

    (blocked,) = (one for one in api.read(tenant)["status"]["conditions"] if one["reason"] == "TenantObjectsBlocked")
    assert "has not answered in time. It has no admission webhooks. The provider should" in blocked["message"]


def test_tenants_are_strangers(installation, api, tenant, admin, tmp_path):
    other = api.settle(api.create("other"))
    ours, theirs = installation.secrets(tenant), installation.secrets(other)

    # Past the check of the server's certificate, which would stop the client first.
    crossing = admin.attempt("get", "pods", f"--server={other['status']['endpoint']}", "--insecure-skip-tls-verify")
    assert "logged in" in crossing.stderr

    for name, text in ours["datastore-certificate"].items():
        (tmp_path / name).write_text(text)

    def etcdctl(*arguments):
        flags = ["--cacert=ca.crt", "--cert=server.crt", "--key=server.key"]
        endpoint = f"--endpoints=https://{installation.sandbox.addresses.node}:2379"
        command = [installation.programs["etcdctl"], endpoint, *flags, *arguments]
        return subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True)

    our_prefix, their_prefix = (f"/{secrets['datastore-config']['DB_SCHEMA']}/" for secrets in (ours, theirs))
    assert our_prefix in etcdctl("get", "--prefix", "--keys-only", our_prefix).stdout
    for denied in (("get", "--prefix", their_prefix), ("put", f"{their_prefix}x", "y"), ("get", "--prefix", "/")):
        assert "permission denied" in etcdctl(*denied).stderr
    assert "permission denied" in etcdctl("user", "list").stderr
