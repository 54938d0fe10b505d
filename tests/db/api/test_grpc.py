import asyncio
from uuid import uuid4

import pytest
from google.protobuf import json_format
from grpc_health.v1 import health_pb2, health_pb2_grpc

from planeyard.v1 import tenants_pb2
from planeyard_api.grpc.server import serving_grpc
from tests.support.clients.grpc_client import METHODS, RefusalError, Rpc
from tests.support.servers.ports import reserve_port
from tests.support.waiting import until


def test_no_method_answers_without_a_key_but_health_does(server):
    anonymous = Rpc(server.grpc_address, "")
    health = health_pb2_grpc.HealthStub(anonymous.channel)

    assert {(r.code, r.reason) for r in map(anonymous.refusal, METHODS)} == {("UNAUTHENTICATED", "ApiKeyMissing")}
    assert Rpc(server.grpc_address, "wrong").refusal("ListTenants").reason == "ApiKeyInvalid"
    request = health_pb2.HealthCheckRequest(service="planeyard.v1.TenantService")
    until(lambda: health.Check(request).status == health_pb2.HealthCheckResponse.SERVING, "health is SERVING")


def test_the_server_keeps_no_task_for_each_method(server):
    """Every call would pay for each of those."""

    async def count_tasks():
        async with serving_grpc(server.store.services, f"127.0.0.1:{reserve_port()}", None):
            return len(asyncio.all_tasks())

    assert asyncio.run(count_tasks()) < 10


def test_both_front_ends_show_the_same_tenant(rpc, api, name):
    spec = {"control_plane": {"deployment": {"replicas": 0}}, "network_profile": {"cert_sans": ["a.test"]}}

    tenant = rpc("CreateTenant", name=name, labels={"a": "1"}, external_id="x", spec=spec)["tenant"]

    over_rest = api.read(tenant)
    assert over_rest["spec"] == {
        "controlPlane": {"deployment": {"replicas": 0}},
        "networkProfile": {"certSANs": ["a.test"]},
    }
    assert json_format.MessageToDict(json_format.ParseDict(over_rest, tenants_pb2.Tenant())) == tenant
    assert rpc("GetTenant", id=tenant["id"])["tenant"] == tenant
    assert rpc("GetOperation", id=tenant["operation"]["id"], wait=0.1)["operation"] == tenant["operation"]


def test_refusals_carry_the_reason_and_the_fields(rpc, name):
    invalid = rpc.refusal("CreateTenant", name="Acme", spec={"network_profile": {"port": 0}})
    rpc("CreateTenant", name=name)

    assert (invalid.code, invalid.reason) == ("INVALID_ARGUMENT", "InvalidInput")
    assert invalid.faults.keys() == {"name", "spec.networkProfile.port"}
    assert rpc.refusal("CreateTenant", name=name).code == "ALREADY_EXISTS"
    assert rpc.refusal("GetTenant", id=str(uuid4())).code == "NOT_FOUND"
    assert list(rpc.refusal("GetTenant", id="acme").faults) == ["id"]
    assert "NUL" in rpc.refusal("GetPlan", id="a\0").faults["request"]
    assert list(rpc.refusal("GetOperation", id=str(uuid4()), wait=float("nan")).faults) == ["wait"]


def test_many_faults_still_fit_in_the_status(rpc, name):
    refusal = rpc.refusal("CreateTenant", name=name, labels={f"{'é' * 200}{n}": "!" for n in range(60)})

    assert (refusal.code, refusal.reason) == ("INVALID_ARGUMENT", "InvalidInput")


def test_unknown_fields_and_oversized_messages_are_refused(rpc, name):
    field_99 = b"\x98\x06\x01"

    with pytest.raises(RefusalError, match="does not know"):
        rpc.send("CreateTenant", tenants_pb2.CreateTenantRequest(name=name).SerializeToString() + field_99)
    assert rpc.refusal("CreateTenant", name="a" * (1024 * 1024 + 1)).code == "RESOURCE_EXHAUSTED"
    assert "items" not in rpc("ListTenants", name=name)


def test_a_mask_replaces_clears_and_leaves_the_rest(rpc, name):
    spec = {
        "network_profile": {"port": 7443, "cert_sans": ["a.test"]},
        "control_plane": {"deployment": {"replicas": 2}},
    }
    tenant = rpc("CreateTenant", name=name, labels={"a": "1", "x.io/b": "2"}, external_id="x", spec=spec)["tenant"]

    def update(paths, **values):
        return rpc("UpdateTenant", id=tenant["id"], tenant=values, update_mask={"paths": paths})["tenant"]

    first = update(["spec.network_profile", "external_id"], spec={"network_profile": {"port": 8443}}, labels={"z": "9"})
    assert first["spec"] == {"networkProfile": {"port": 8443}, "controlPlane": {"deployment": {"replicas": 2}}}
    assert ("externalId" in first, first["labels"], first["generation"]) == (False, {"a": "1", "x.io/b": "2"}, 2)
    assert update(["labels.x.io/b", "labels.c"], labels={"c": "3"})["labels"] == {"a": "1", "c": "3"}
    assert update(["labels"], labels={"z": "9"})["labels"] == {"z": "9"}


@pytest.mark.parametrize(
    ("paths", "field", "cause"),
    [
        ([], "updateMask", "at least one"),
        (["spec.network_profil"], "updateMask", "did you mean 'network_profile'"),
        (["spec.network_profile.cert_sans.0"], "updateMask", "replaced whole"),
        (["name"], "name", "cannot be changed"),
        (["status.phase"], "status", "is read-only"),
    ],
)
def test_a_bad_mask_is_refused(rpc, name, paths, field, cause):
    tenant = rpc("CreateTenant", name=name)["tenant"]

    assert cause in rpc.refusal("UpdateTenant", id=tenant["id"], update_mask={"paths": paths}).faults[field]


def test_scale_etags_and_dry_runs(rpc, name):
    assert "operation" not in rpc("CreateTenant", name=name, dry_run=True)["tenant"]
    tenant = rpc("CreateTenant", name=name)["tenant"]
    target = {"id": tenant["id"], "etag": tenant["etag"]}

    assert rpc.refusal("ScaleTenant", **target).faults == {"replicas": "is required"}
    rpc("DeleteTenant", **target, dry_run=True)
    scaled = rpc("ScaleTenant", **target, replicas=0)["tenant"]

    assert rpc("GetTenantScale", id=tenant["id"]) == {"etag": scaled["etag"]}
    assert rpc.refusal("DeleteTenant", **target).code == "ABORTED"
    assert rpc.refusal("CreateCredential", tenant_id=tenant["id"]).code == "FAILED_PRECONDITION"
    assert rpc("DeleteTenant", id=tenant["id"], etag=scaled["etag"])["tenant"]["status"]["phase"] == "Deleting"


def test_an_idempotency_key_is_one_key_in_the_field_in_metadata_and_over_rest(rpc, api, name):
    first = rpc("CreateTenant", name=name, idempotency_key=name)

    assert (
        api.post("/tenants", json={"name": name}, headers={"Idempotency-Key": name}).json()["id"]
        == first["tenant"]["id"]
    )
    rpc.metadata += (("idempotency-key", name),)
    assert rpc("CreateTenant", name=name) == first
    assert rpc.refusal("CreateTenant", name="else").reason == "IdempotencyKeyReused"


def test_paging(rpc, name):
    made = [rpc("CreateTenant", name=f"{name}-{n}", labels={"batch": name})["tenant"] for n in range(3)]

    first = rpc("ListTenants", labels={"batch": name}, page_size=2)
    second = rpc("ListTenants", labels={"batch": name}, page_size=2, page_token=first["nextPageToken"])

    assert first["items"] + second["items"] == made
    assert "nextPageToken" not in second
