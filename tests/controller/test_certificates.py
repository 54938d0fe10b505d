from datetime import UTC, datetime, timedelta

from planeyard_core.control_planes.tables import LEAVES
from tests.support.clients.rest import condition
from tests.support.controller.keys import StoredKeys

PAUSED, ROTATE = "kamaji.clastix.io/paused", "certs.kamaji.clastix.io/rotate"
LASTING = ("ca", "front-proxy-ca-certificate", "sa-certificate", "encryption-config")


def test_the_rotate_annotation_renews_a_kubeconfig_and_is_refused_on_a_ca(installation, tenant, until):
    beside, keys = installation.beside(tenant), StoredKeys(installation, tenant)
    before, leaves = installation.secrets(tenant), keys.read(LEAVES)
    names = ("secret/acme-admin-kubeconfig", "secret/acme-ca")

    beside("annotate", *names, f"{ROTATE}=")

    def answers():
        found = [secret["metadata"]["annotations"][ROTATE] for secret in beside.items(*names)]
        return all(found) and found

    done, refused = until(answers, "both are answered")
    installation.make_passes(tenant, 1)
    after = installation.secrets(tenant)
    assert (datetime.fromisoformat(done).tzinfo, refused) == (UTC, "refused")
    assert keys.renewed_since(leaves) == {"admin", "super-admin"}
    assert {name for name in after if after[name] != before[name]} == {"admin-kubeconfig"}
    assert installation.kubectl_with(after["admin-kubeconfig"]["admin.conf"]).works("get", "nodes")
    until(lambda: beside.items("events", "--field-selector=reason=RotationRefused"), "an Event says why")


def test_dead_webhooks_stop_no_rotation_and_the_status_names_them(installation, api, tenant, admin, until):
    nowhere = {"name": "gone", "namespace": "default"}
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["*"]}
    hook = {"name": "dead.example.test", "clientConfig": {"service": nowhere}, "rules": [rule]}
    hook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"], "timeoutSeconds": 1}
    served = {"group": "dead.example.test", "version": "v1", "service": nowhere, "insecureSkipTLSVerify": True}
    served |= {"groupPriorityMinimum": 100, "versionPriority": 100}
    admin.apply(
        {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.dead.example.test"}}
        | {"spec": served},
        {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
        | {"metadata": {"name": "dead"}, "webhooks": [hook]},
    )
    until(lambda: not admin.works("create", "configmap", "a", "--dry-run=server"), "the webhook is in force")
    beside, keys = installation.beside(tenant), StoredKeys(installation, tenant)
    leaves, before, pods = keys.read(LEAVES), installation.secrets(tenant), beside.names("pods")

    rotated = api.settle(api.act(tenant, "rotate"))
    blocked = api.settle(api.change(tenant, spec={"addons": {"coreDNS": {"replicas": 3}}}))

    after = installation.secrets(tenant)
    assert keys.renewed_since(leaves) == set(leaves)
    assert [name for name in LASTING if after[name] != before[name]] == []
    assert not pods & beside.names("pods")
    assert (rotated["status"]["phase"], blocked["status"]["phase"]) == ("Ready", "Ready")
    assert "dead.example.test" in condition(blocked, "TenantObjectsReady")["message"]
    assert admin.works("get", "nodes")


def test_certificates_are_renewed_by_time_alone_and_a_tenant_wakes_with_valid_ones(
    installation, api, tenant, admin, clock, until
):
    admin("create", "configmap", "marker")
    api.settle(api.act(tenant, "sleep"))
    beside, keys, before = installation.beside(tenant), StoredKeys(installation, tenant), installation.secrets(tenant)
    beside("annotate", "secret/acme-scheduler-kubeconfig", f"{PAUSED}=")
    old = keys.backdate(275)
    installation.make_passes(tenant, 1)
    assert keys.renewed_since(old) == set()

    clock.move(minutes=20)

    renewed = until(lambda: keys.renewed_since(old), "the timer renews them")
    beside("annotate", "secret/acme-scheduler-kubeconfig", f"{PAUSED}-")
    until(lambda: keys.renewed_since(old) == set(old), "the last is renewed")
    keys.backdate(400)
    awake = api.settle(api.act(tenant, "wake"))

    assert renewed == set(old) - {"scheduler"}
    assert (awake["status"]["endpoint"], awake["status"]["readyReplicas"]) == (tenant["status"]["endpoint"], 1)
    assert admin.works("get", "configmap/marker")
    assert [name for name in LASTING if installation.secrets(tenant)[name] != before[name]] == []
    expiry = {c["name"]: datetime.fromisoformat(c["expiresAt"]) for c in awake["status"]["certificates"]}
    days = {name: round((at - clock.now) / timedelta(days=1)) for name, at in expiry.items()}
    assert days == dict.fromkeys(old, 365) | {"ca": 3650, "front-proxy-ca": 3650}
