"""Rollouts over control planes that real passes look after."""

import socket
from base64 import b64decode

import pytest

from tests.support.clients.rest import expect
from tests.support.clients.rollouts import members_of, progress_of, read_rollout, start_rollout
from tests.support.controller.pods import image_missing
from tests.support.servers.stores import names_in
from tests.support.specs import ASLEEP, deployment, failing_hook

BROKEN = deployment(registrySettings={"apiServerImage": "missing"})


def reaches(installation, rollout, state):
    installation.until(lambda: read_rollout(installation.api, rollout)["state"] == state, f"the rollout is {state}")


def test_a_rollout_to_an_image_that_cannot_start_stops_at_the_canary_which_goes_on_serving(
    installation, api, clock, tenant, admin
):
    others = [api.settle(api.create(name, spec=ASLEEP)) for name in ("b", "c")]
    installation.pods.fault_of = image_missing
    expect(api.patch("/plans/standard", json={"spec": BROKEN}), 200)
    rollout = start_rollout(api, {"refresh": True}, maxFailures=2)

    installation.reaches(tenant, "ImagePullFailed")
    clock.move(seconds=301)
    reaches(installation, rollout, "paused")

    assert progress_of(api, rollout) == {"acme": ("failed", "ImagePullFailed")} | dict.fromkeys(
        "bc", ("waiting", "RolloutPaused")
    )
    assert admin.works("create", "configmap", "still-served")
    assert [api.read(other)["generation"] for other in others] == [1, 1]
    expect(api.patch("/plans/standard", json={"spec": deployment(registrySettings=None)}), 200)
    expect(api.post(f"/rollouts/{rollout['id']}/resume"), 200)
    reaches(installation, rollout, "completed")
    assert {member["state"] for member in members_of(api, rollout).values()} == {"done"}


def test_a_rehearsals_clone_has_the_objects_but_no_node_no_way_out_and_no_bill(
    installation, api, clock, tenant, admin, until
):
    with socket.create_server((installation.sandbox.addresses.host_end, 0)) as owners:
        owners.setblocking(False)
        url = "https://{}:{}".format(*owners.getsockname())
        admin("create", "secret", "generic", "kept", "--from-literal=key=value")
        admin.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "one"}}, failing_hook(url))
        rollout = start_rollout(api, {"refresh": True}, rehearse=True, soakSeconds=60)
        ready = "SELECT id::text, namespace, service_url FROM control_planes WHERE is_rehearsal AND phase = 'Ready'"

        ((clone_id, namespace, server),) = until(lambda: installation.sql(ready), "the clone is ready")

        beside = installation.within(namespace)
        login = b64decode(beside.get("secret/acme-admin-kubeconfig")["data"]["super-admin.conf"]).decode()
        clone = installation.kubectl_with(login)
        assert clone.get("secret/kept")["data"] == admin.get("secret/kept")["data"]
        assert (
            clone.items("nodes"),
            clone.items("validatingwebhookconfigurations"),
            server == tenant["status"]["endpoint"],
        ) == ([], [], False)
        clone.apply(failing_hook(url))
        until(
            lambda: "nowhere" in clone.attempt("create", "quota", "asked", "--dry-run=server").stderr, "it cannot dial"
        )
        with pytest.raises(BlockingIOError):
            owners.accept()
    policy = beside.get("networkpolicy/acme")["spec"]
    assert ("ingress" in policy, {rule["ports"][0]["port"] for rule in policy["egress"]}) == (False, {53, 2379})
    assert (installation.sql("SELECT count(DISTINCT tenant_id) FROM usage_spans"), api.read(tenant)["generation"]) == (
        [(1,)],
        1,
    )

    clock.move(seconds=60)
    until(
        lambda: api.read(tenant)["operation"]["state"] == "succeeded" and api.read(tenant)["generation"] == 2,
        "it is changed",
    )
    clock.move(seconds=60)
    reaches(installation, rollout, "completed")
    until(
        lambda: installation.sql("SELECT 1 FROM control_planes WHERE id = %s AND erased_at IS NOT NULL", clone_id),
        "it is erased",
    )
    assert not any(clone_id.replace("-", "")[:31] in name for name in names_in(installation.store("etcd")))
