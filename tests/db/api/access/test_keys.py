from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.clients.grpc_client import Rpc
from tests.support.clients.rest import Rest, expect, faults, reason


def test_a_key_is_shown_once_stored_hashed_and_revoked(server, api, project):
    body, once = {"name": "ci", "role": "viewer", "project": project}, {"Idempotency-Key": project}
    assert api.post("/api-keys?dryRun=true", json=body).json()["key"] == ""

    issued = expect(api.post("/api-keys", json=body, headers=once), 201)

    assert expect(api.post("/api-keys", json=body, headers=once), 201) == issued
    holder = Rest(server.url, key := issued.pop("key"))
    assert holder.get("/api-keys/self").json() == issued
    assert api.get("/api-keys", params={"project": project}).json()["items"] == [issued]
    stored = repr([server.store.sql(f"SELECT * FROM {table}") for table in ("api_keys", "events", "idempotency_keys")])
    assert key.removeprefix("pyk_") not in stored
    assert reason(api.post("/api-keys", json=body)) == "NameTaken"
    assert expect(api.delete(f"/api-keys/{issued['id']}"), 200)["state"] == "revoked"
    assert reason(holder.get("/tenants"), 401) == "ApiKeyRevoked"
    api.make("api-keys", **body)


def test_a_key_expires(server, api, project):
    holder = api.with_key("member", project, ttlSeconds=3600)
    key_id = holder.get("/api-keys/self").json()["id"]

    server.store.sql("UPDATE api_keys SET expires_at = expires_at - interval '1h' WHERE id = :id", id=key_id)

    assert reason(holder.get("/tenants"), 401) == "ApiKeyExpired"
    assert api.get(f"/api-keys/{key_id}").json()["state"] == "expired"


@pytest.mark.parametrize(
    ("role", "project", "cause"),
    [("admin", "default", "cannot be given"), ("member", None, "is required"), ("viewer", "none", "there is no")],
)
def test_only_an_admin_has_no_project(api, role, project, cause):
    assert cause in faults(api.post("/api-keys", json={"name": "a", "role": role, "project": project}))["project"]


def test_a_key_has_one_rate_over_both_front_ends_and_slows_no_other(server, api, member, project):
    eager = api.with_key("viewer", project, requestsPerMinute=3)

    with ThreadPoolExecutor(8) as pool:
        answers = sorted(pool.map(eager.get, ["/versions"] * 8), key=lambda answer: answer.status_code)
    refusal = Rpc(server.grpc_address, eager.token).refusal("ListVersions")

    assert [answer.status_code for answer in answers] == [200] * 3 + [429] * 5
    assert (reason(answers[-1], 429), answers[-1].headers["Retry-After"]) == ("RateLimited", "20")
    assert (refusal.code, refusal.reason, refusal.retry_seconds) == ("RESOURCE_EXHAUSTED", "RateLimited", 20)
    expect(member.get("/versions"), 200)
    server.store.sql("UPDATE request_rates SET spent_until = spent_until - interval '20s'")
    assert [eager.get("/versions").status_code for _ in range(2)] == [200, 429]
