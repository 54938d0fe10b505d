"""What a rotation does to backups, to the objects inside a tenant, and without being asked."""

import os
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import httpx

from planeyard_core.control_planes.tables import IDENTITY
from planeyard_core.pki.certificates import new_ca
from planeyard_core.pki.kubeconfig import encode
from planeyard_core.platform.database import utc_now
from planeyard_core.spec import reserved
from tests.support.clients.command import Planeyard
from tests.support.clients.rest import condition, expect, reason
from tests.support.controller.keys import StoredKeys
from tests.support.specs import ASLEEP

SYSTEM = "--namespace=kube-system"
TOKEN = {
    "apiVersion": "v1",
    "kind": "Secret",
    "type": "kubernetes.io/service-account-token",
    "metadata": {"name": "ci", "annotations": {"kubernetes.io/service-account.name": "default"}},
}


def rotate(api, tenant, target, *phases, **fields):
    for phase in phases or ("start", "complete"):
        tenant = api.settle(api.act(tenant, "rotate", target=target, phase=phase, **fields))
    return tenant


def test_no_object_and_no_backup_keeps_an_old_key_in_trust(installation, api, until):
    installation.pods.containers.add(reserved.CONTROLLER_MANAGER.container)
    tenant = api.settle(api.create("acme"))
    old, before = installation.inside(tenant), installation.secrets(tenant)
    until(lambda: old.get("serviceaccount/default"), "it has service accounts")
    old.apply(TOKEN)

    def stored_token(admin):
        return b64decode(admin.get("secret/ci").get("data", {}).get("token", "")).decode()

    def status_of(token):
        url, login = f"{api.read(tenant)['status']['endpoint']}/api", {"Authorization": f"Bearer {token}"}
        return httpx.get(url, headers=login, verify=False, trust_env=False).status_code

    def assert_only_new_keys():
        admin, secrets = installation.inside(tenant), installation.secrets(tenant)
        inside = str(
            [
                admin.get("configmap/extension-apiserver-authentication", SYSTEM),
                admin.get("configmap/cluster-info", "--namespace=kube-public"),
            ]
        )
        everywhere = str(secrets) + inside
        for part, key in (
            ("ca", "ca.crt"),
            ("front-proxy-ca-certificate", "front-proxy-ca.crt"),
            ("sa-certificate", "sa.pub"),
        ):
            pem = before[part][key]
            assert pem.splitlines()[-3] not in everywhere
            assert encode(pem)[-200:-100] not in everywhere
        assert secrets["ca"]["ca.crt"].splitlines()[-3] in inside
        assert (old.works("get", "--raw=/api"), status_of(first_token)) == (False, 401)
        until(lambda: (token := stored_token(admin)) and status_of(token) == 200, "the Secret has a new token")

    first_token, backup = until(lambda: stored_token(old), "the token is filled in"), api.back_up(tenant)
    for target in ("ca", "serviceAccountKey"):
        rotate(api, tenant, target, "start")
    assert (stored_token(old), status_of(first_token)) == (first_token, 200)
    for target in ("ca", "serviceAccountKey"):
        rotate(api, tenant, target, "complete")
    assert_only_new_keys()

    api.succeed(api.act(tenant, "restore", backupId=backup["id"]))
    assert_only_new_keys()

    api.succeed(api.erase(tenant))
    recovered = api.settle(expect(api.post(f"/backups/{backup['id']}/recover"), 202))
    assert sum("retired" in warning for warning in recovered["operation"]["warnings"]) == 2
    assert_only_new_keys()


def test_the_status_lists_what_depends_on_the_old_key_and_completing_revokes_it(
    installation, api, tenant, admin, clock, until
):
    path, token = f"/tenants/{tenant['id']}", api.join_token(tenant, name="autoscaler")
    admin.apply(*({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}} for name in ("moved", "stays")))
    # The tenant's API server keeps the real time, and gives it to the nodes.
    clock.move(seconds=round((datetime.now(UTC) - clock.now).total_seconds()) + 60)
    for target in ("ca", "serviceAccountKey"):
        rotate(api, tenant, target, "start")
    new = api.credential(tenant, name="new")

    def nodes():
        return [one["nodes"] for one in api.read(tenant)["status"]["rotations"]]

    assert nodes() == [["moved", "stays"]] * 2
    assert reason(api.post(f"{path}/rotate", json={"target": "ca", "phase": "start"})) == "RotationUnderWay"
    admin(
        "annotate", "node/moved", f"planeyard.io/keys={admin.get('configmap/planeyard-keys', SYSTEM)['data']['keys']}"
    )
    clock.move(seconds=5)
    until(lambda: nodes() == [["stays"]] * 2, "a patrol sees that one has moved")
    of_ca = api.read(tenant)["status"]["rotations"][0]
    assert ([one["name"] for one in of_ca["credentials"]], of_ca["joinTokens"]) == (
        [None],
        [{"id": token["id"], "name": "autoscaler"}],
    )
    assert "stays" in expect(api.post(f"{path}/rotate", json={"target": "ca", "phase": "complete"}), 409)["detail"]

    done = rotate(api, tenant, "ca", "complete", force=True)

    assert "stays" in done["operation"]["warnings"][0]
    grants = [one for kind in ("credentials", "join-tokens") for one in api.get(f"{path}/{kind}").json()["items"]]
    assert {one["name"]: one["state"] for one in grants} == {None: "revoked", "autoscaler": "revoked", "new": "active"}
    assert installation.kubectl_with(new["kubeconfig"]).works("get", "nodes")
    clock.move(minutes=61)
    until(lambda: nodes() == [[]], "the pods have renewed their tokens")
    types = [event["type"] for event in api.events(tenantId=tenant["id"]) if "rotation" in event["type"]]
    assert types == ["tenant.rotation_started"] * 2 + ["tenant.rotation_completed"]


def test_a_ca_near_its_expiry_starts_its_own_rotation_and_completes_it_on_its_last_day(installation, api, clock, until):
    tenant = api.settle(api.create("acme", spec=ASLEEP))
    keys, aged = StoredKeys(installation, tenant), new_ca("kubernetes", utc_now() - timedelta(days=3640))
    assert condition(tenant, "AuthoritiesValid") == {}

    keys.write(IDENTITY, replace(keys.read(IDENTITY), cas=(aged,)))
    installation.make_passes(tenant, 1)
    started = api.settle(api.read(tenant))

    assert [(one["target"], one["state"]) for one in started["status"]["rotations"]] == [("ca", "started")]
    assert "complete the rotation" in condition(started, "AuthoritiesValid")["message"]
    assert keys.read(IDENTITY).cas[1:] == (aged,)

    clock.move(days=9, hours=1)
    until(lambda: aged not in keys.read(IDENTITY).cas, "the rotation is completed")
    done = api.settle(api.read(tenant))
    assert (done["status"]["rotations"], condition(done, "AuthoritiesValid"), done["status"]["phase"]) == (
        [],
        {},
        "Sleeping",
    )


def test_a_completion_that_is_cut_short_can_be_asked_for_again(installation, api, until):
    tenant = rotate(api, api.settle(api.create("acme", spec=ASLEEP)), "ca", "start")
    completing = api.act(tenant, "rotate", target="ca", phase="complete")
    installation.make_passes(tenant, 1)
    assert api.outcome(completing, 0)["stage"] == "DroppingOldKey"

    suspended = api.settle(api.act(tenant, "suspend"))

    assert [one["state"] for one in suspended["status"]["rotations"]] == ["completing"]
    assert rotate(api, tenant, "ca", "complete")["status"]["rotations"] == []


def test_the_exec_plugin_gives_up_a_cached_credential_once_the_ca_is_new(api, tenant, tmp_path, clock, until):
    planeyard = Planeyard(str(api.base_url), api.token, XDG_CACHE_HOME=str(tmp_path))

    def fetched_later():
        for file in tmp_path.rglob("*.json"):
            os.utime(file, (0, 0))
        with ThreadPoolExecutor(1) as pool:
            # The command reads the real time, which is hours ahead of this tier's clock.
            fetched = pool.submit(planeyard, "credentials", "exec", tenant["id"], "--ttl=86400")
            until(fetched.done, "the command ends")
        return fetched.result()

    first, second = fetched_later(), fetched_later()
    clock.move(minutes=1)
    rotate(api, tenant, "ca", "start")

    assert first == second != fetched_later()
