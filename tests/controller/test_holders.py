"""Who holds a credential, what a revoked key takes with it, and the nodes as a caller lists them."""

import json

from tests.support.clients.rest import expect, faults
from tests.support.controller.planeyard import WorkingRest


def as_key(installation, key):
    client = WorkingRest(str(installation.api.base_url), key["key"])
    client.installation = installation
    return client


def test_a_revoked_key_takes_all_that_it_has_issued_with_it_only_on_request(installation, api, tenant, admin, until):
    path, leaver = f"/tenants/{tenant['id']}", api.make("api-keys", name="leaver", role="admin")
    by_leaver = as_key(installation, leaver)
    spare = by_leaver.make("api-keys", name="spare", role="member", project="default")
    issued = [by_leaver.credential(tenant, name="Ann Lee"), as_key(installation, spare).credential(tenant)]
    by_leaver.join_token(tenant)
    first, second = (installation.kubectl_with(one["kubeconfig"]) for one in issued)

    def states():
        return [
            one["state"] for kind in ("credentials", "join-tokens") for one in api.get(f"{path}/{kind}").json()["items"]
        ]

    listed = api.get(f"{path}/credentials").json()["items"][1]
    assert (listed["name"], listed["issuedBy"]) == ("Ann Lee", {"keyId": leaver["id"], "keyName": "leaver"})
    groups = json.loads(first("auth", "whoami", "--output=json"))["status"]["userInfo"]["groups"]
    assert groups == ["planeyard:holder:Ann Lee", "planeyard:issued-by:leaver", "system:authenticated"]
    assert list(faults(api.post(f"{path}/credentials", json={"name": "a\nb"}))) == ["name"]

    expect(api.delete(f"/api-keys/{leaver['id']}"), 200)
    dry = expect(api.delete(f"/api-keys/{leaver['id']}?cascade=true&dryRun=true"), 200)
    assert (len(dry["impact"]["changes"]), states()) == (4, ["active"] * 4)

    expect(api.delete(f"/api-keys/{leaver['id']}?cascade=true"), 200)
    until(lambda: states() == ["active", "revoked", "revoked", "revoked"], "the bindings have gone")
    assert [one.works("get", "nodes") for one in (admin, first, second)] == [True, False, False]
    assert api.get(f"/api-keys/{spare['id']}").json()["state"] == "revoked"


def test_nodes_are_listed_in_pages_with_why_they_are_not_ready(installation, api, tenant, admin, clock, until):
    path = f"/tenants/{tenant['id']}/nodes"
    for name, ready in (("a", "True"), ("b", "False")):
        status = {"conditions": [{"type": "Ready", "status": ready, "message": "cni plugin not initialized"}]}
        status |= {
            "nodeInfo": {"kubeletVersion": "v1.34.1"},
            "addresses": [{"type": "InternalIP", "address": "192.0.2.9"}],
        }
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status}
        admin("create", "--validate=false", "--filename=-", stdin=json.dumps(node))

    first = expect(api.get(path, params={"pageSize": 1}), 200)
    second = expect(api.get(path, params={"pageToken": first["nextPageToken"]}), 200)

    shown = [(one["name"], one["ready"], one["message"], one["version"]) for one in first["items"] + second["items"]]
    assert shown == [("a", True, None, "v1.34.1"), ("b", False, "cni plugin not initialized", "v1.34.1")]
    assert (second["nextPageToken"], list(faults(api.get(path, params={"pageToken": "x"})))) == (None, ["pageToken"])
    assert list(faults(api.get(path, params={"pageToken": "\0"}))) == ["pageToken"]
    clock.move(seconds=16)
    left = "SELECT id FROM inspections UNION SELECT subject_id FROM work WHERE kind = 'inspection'"
    until(lambda: not installation.sql(left), "nothing is left of the questions")
