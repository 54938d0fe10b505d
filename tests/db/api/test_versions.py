import pytest

from planeyard_core.spec.images import KINE_IMAGE
from tests.support.clients.rest import expect, faults

MIRROR = "mirror.example.test/kine:v0.18.0"


def pinned(server, tenant):
    return server.store.sql("SELECT images FROM control_planes WHERE id = :id", id=tenant["id"])[0][0]


def test_a_version_is_offered_changed_and_withdrawn(api, name):
    made = expect(api.post("/versions", json={"name": "1.34.70", "coreDnsTag": "v1.99.0"}), 201)
    tenant = api.create(name, spec={"kubernetes": {"version": "v1.34.70"}})

    assert (made["kineImage"], made["coreDnsTag"], made["konnectivityTag"]) == (KINE_IMAGE, "v1.99.0", "v0.34.0")
    assert made in expect(api.get("/versions"), 200)["items"]
    assert expect(api.post("/versions", json={"name": "v1.34.70"}), 409)["reason"] == "NameTaken"
    changed = expect(api.patch("/versions/v1.34.70", json={"kineImage": MIRROR, "coreDnsTag": None}), 200)
    assert (changed["kineImage"], changed["coreDnsTag"]) == (MIRROR, "v1.12.1")
    assert api.delete("/versions/v1.34.70", headers={"If-Match": made["etag"]}).status_code == 412
    assert expect(api.delete("/versions/1.34.70"), 200) == changed
    assert expect(api.get("/versions/v1.34.70"), 404)["reason"] == "VersionNotFound"
    assert api.scale(tenant, 2)["effectiveSpec"]["kubernetes"]["version"] == "v1.34.70"
    assert expect(api.delete("/versions/v1.34.3"), 409)["reason"] == "VersionInUse"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"name": "v1.30.9"}, "name"),
        ({"name": "v2.31.0"}, "name"),
        ({"name": "1.34"}, "name"),
        ({"name": "v1.34.71", "kineImage": "rancher/kine"}, "kineImage"),
        ({"name": "v1.34.71", "konnectivityTag": "a b"}, "konnectivityTag"),
    ],
)
def test_a_bad_version_is_refused(api, body, field):
    assert list(faults(api.post("/versions", json=body))) == [field]


def test_new_images_reach_a_tenant_only_with_its_upgrade_or_refresh(server, api, name):
    for version, tag in (("v1.33.72", "old"), ("v1.34.72", "new")):
        expect(api.post("/versions", json={"name": version, "coreDnsTag": tag}), 201)
    tenant = server.store.pass_for_ready(api.create(name, spec={"kubernetes": {"version": "v1.33.72"}}))
    expect(api.patch("/versions/v1.33.72", json={"kineImage": MIRROR}), 200)

    api.scale(tenant, 2)
    untouched = pinned(server, tenant)
    api.act(tenant, "refresh")
    refreshed = pinned(server, tenant)
    upgrading = api.change(tenant, spec={"kubernetes": {"version": "v1.34.72"}})

    assert (untouched["kine"], refreshed["kine"]) == (KINE_IMAGE, MIRROR)
    assert upgrading["operation"]["kind"] == "upgrade"
    assert pinned(server, tenant)["coreDNS"].items() >= {"33": "old", "34": "new"}.items()


def test_grpc_has_the_same(api, rpc):
    rpc("CreateVersion", name="v1.34.73", kine_image=MIRROR, konnectivity_tag="a")
    mask = {"paths": ["kine_image", "core_dns_tag"]}

    changed = rpc("UpdateVersion", name="v1.34.73", version={"core_dns_tag": "b"}, update_mask=mask)["version"]

    assert (changed["kineImage"], changed["coreDnsTag"], changed["konnectivityTag"]) == (KINE_IMAGE, "b", "a")
    assert changed in rpc("ListVersions")["items"]
    assert rpc("GetVersion", name="v1.34.73") == rpc("DeleteVersion", name="v1.34.73") == {"version": changed}
    assert rpc.refusal("GetVersion", name="v1.34.73").code == "NOT_FOUND"
