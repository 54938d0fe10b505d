import json

import pytest

from planeyard_worker.drivers.etcd import keys
from tests.support.clients.rest import expect, ready_condition
from tests.support.controller.cluster import MERGE_PATCH
from tests.support.load.config_maps import CONFIG_MAPS
from tests.support.marks import further


@pytest.mark.parametrize("store", ["etcd", *further("postgresql")])
def test_a_tenant_past_its_quota_is_warned_blocked_and_stopped_and_its_neighbour_is_not(
    installation, api, tenant, clock, store, until
):
    installation.store(store)
    full = api.create("full", spec={"dataStore": store}, storageQuota="10Mi")
    neighbour = api.change(tenant, spec={"dataStore": store}, storageQuota="10Mi")
    client, other = (installation.client(api.settle(one)) for one in (full, neighbour))

    def write(name, mebibytes=0.0, through=client):
        body = {"metadata": {"name": name}, "data": {"a": "x" * int(mebibytes * 2**20)}}
        return through.post(CONFIG_MAPS, json=body, params={} if mebibytes else {"dryRun": "All"})

    def quota_becomes(reason):
        clock.move(seconds=60)
        return installation.reaches(full, reason, "WithinQuota")

    for number in range(12):
        write(f"big-{number}", 0.7).raise_for_status()
    assert quota_becomes("NearQuota")["status"]["storageBytes"] > 8 * 2**20
    for number in range(12, 15):
        write(f"big-{number}", 0.7).raise_for_status()
    assert quota_becomes("QuotaExceeded")["status"]["phase"] == "Ready"
    until(lambda: "over its storage quota" in write("small").text, "creations are blocked")
    assert expect(api.post(f"/tenants/{full['id']}/join-tokens"), 409)["reason"] == "QuotaExceeded"
    assert write("small", through=other).status_code == 201
    assert installation.inside(full).works("get", "configmap/big-0")

    client.delete(
        "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/planeyard-write-block"
    ).raise_for_status()
    clock.move(seconds=10)
    until(
        lambda: (
            "planeyard-write-block"
            in client.get("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings").text
        ),
        "the block is back",
    )
    binding = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/planeyard-write-block"
    disarming = {"spec": {"matchResources": {"objectSelector": {"matchLabels": {"matches": "nothing"}}}}}
    client.patch(binding, json=disarming, headers=MERGE_PATCH).raise_for_status()
    clock.move(seconds=10)
    until(lambda: "nothing" not in json.dumps(client.get(binding).json()["spec"]), "the block is armed again")
    for number in range(5):
        client.delete(f"{CONFIG_MAPS}/big-{number}").raise_for_status()
    quota_becomes("WithinQuota")
    until(lambda: write("small").is_success, "creations work again")

    stopped = api.settle(api.change(full, storageQuota="4Mi"))
    assert (stopped["status"]["phase"], ready_condition(stopped)["reason"]) == ("Suspended", "StorageLimitReached")
    assert installation.beside(full).every_item("pods") == []
    assert expect(api.post(f"/tenants/{full['id']}/credentials"), 409)["reason"] == "TenantSuspended"
    api.settle(api.change(full, storageQuota=None))
    assert installation.inside(full).works("get", "configmap/big-14")


def test_a_tenant_on_etcd_is_read_in_full_once_and_then_followed(installation, api, tenant, clock, until, monkeypatch):
    reads, pages, name = [], keys.pages, installation.storage_name(tenant)
    monkeypatch.setattr(keys, "pages", lambda *arguments: reads.append(arguments[1]) or pages(*arguments))

    def measured(**later):
        clock.move(**later)
        installation.make_passes(api.datastore("etcd"), 1)
        return api.read(tenant)["status"]["storageBytes"]

    installation.sql("DELETE FROM storage_sizes")
    first = measured(minutes=1)
    installation.etcd("put", f"/{name}/large", "x" * 100_000)
    grown = measured(minutes=1)
    installation.etcd("del", f"/{name}/large")
    shrunk = measured(minutes=1)

    # The API server renews its own leases meanwhile, and may still be writing its first objects.
    assert [grown - first, shrunk - first] == pytest.approx([100_000, 0], abs=5000)
    assert reads == [name]
    installation.sql("UPDATE storage_sizes SET started_at = started_at - interval '1 day'")
    assert (measured(minutes=1), reads) == (pytest.approx(shrunk, abs=5000), [name, name])
