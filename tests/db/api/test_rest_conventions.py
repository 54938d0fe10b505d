import json
import re
from uuid import uuid4

import httpx
import pytest

from tests.support.clients.rest import expect, faults
from tests.support.waiting import until


@pytest.fixture
def anonymous(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as client:
        yield client


def test_only_health_the_schema_and_the_docs_answer_without_a_key(anonymous):
    paths = expect(anonymous.get("/openapi.json"), 200)["paths"]
    routes = [(method, re.sub("{.*?}", str(uuid4()), path)) for path in paths for method in paths[path]]
    routes += [("get", "/docs"), ("get", "/nowhere"), ("get", "/redoc"), ("get", "/healthz/../tenants")]

    statuses = {route: anonymous.request(*route, content=b"{not json").status_code for route in routes}

    assert len(routes) >= 17
    assert {path for (_, path), status in statuses.items() if status != 401} == {"/healthz", "/readyz", "/docs"}


@pytest.mark.parametrize(
    ("header", "reason"),
    [("Bearer", "ApiKeyMissing"), ("Basic abc", "ApiKeyMissing"), (b"Bearer pyk_\xe9", "ApiKeyInvalid")],
)
def test_a_bad_key_is_refused(anonymous, header, reason):
    response = anonymous.get("/tenants", headers={"Authorization": header})

    assert expect(response, 401)["reason"] == reason
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_the_docs_page_loads_nothing_from_other_hosts(anonymous):
    page = anonymous.get("/docs").text

    assets = re.findall(r'(?:src|href)="([^"]+)"', page)

    assert len(assets) >= 2
    assert all(asset.startswith("/") and anonymous.get(asset).status_code == 200 for asset in assets)
    assert "http" not in page.replace("http-equiv", "")


def test_the_schema_offers_no_spec_defaults_for_clients_to_send(anonymous):
    schemas = expect(anonymous.get("/openapi.json"), 200)["components"]["schemas"]

    assert schemas["DeploymentSpec"]["properties"]["replicas"].keys() >= {"minimum", "maximum"}
    assert '"default":' not in json.dumps([schemas["DeploymentSpec"], schemas["TenantCreate"]["properties"]["spec"]])


def test_errors_are_problems(api):
    response = api.post("/tenants", json={"name": "Acme", "lables": {}, "spec": {"networkProfile": {"port": "1"}}})

    problem = expect(response, 422)
    assert response.headers["Content-Type"] == "application/problem+json"
    assert problem.keys() == {"type", "title", "status", "detail", "reason", "errors"}
    assert (problem["status"], problem["reason"]) == (422, "InvalidInput")
    assert faults(response).keys() == {"name", "lables", "spec.networkProfile.port"}
    assert faults(response)["lables"] == "unknown field; did you mean 'labels'?"
    assert expect(api.get("/nowhere"), 404)["reason"] == "NotFound"
    assert expect(api.put("/tenants"), 405)["reason"] == "MethodNotAllowed"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "is required"),
        (b"[]", "must be an object"),
        (b'{"name": "a",}', "is not valid JSON"),
        (b'{"name": "a", "name": "b"}', "appears twice"),
        (b'{"name": NaN}', "not a JSON value"),
        (b'{"name": "\xff"}', "is not valid JSON"),
        (b'{"\\ud800": 1}', "surrogate"),
        (b'{"name": "a", "externalId": "\\u0000"}', "NUL"),
        (b'{"name": ' + b"9" * 5000 + b"}", "is not valid JSON"),
        (b"[" * 33 + b"]" * 33, "nested more than 32"),
        (b"[" * 500_000, "nested more than 32"),
        (b"[" + b"0," * 30_000 + b"0]", "more than 20000 values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_with_its_cause(api, body, cause):
    assert cause in faults(api.post("/tenants", content=body))["body"]


def test_a_body_over_the_limit_is_refused_whether_or_not_it_says_its_length(api):
    for content in (b" " * (1024 * 1024 + 1), iter([b" " * 65536] * 17)):
        assert expect(api.post("/tenants", content=content), 413)["reason"] == "BodyTooLarge"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_is_json_whatever_curl_calls_it_and_however_it_was_saved(api, name, encoding):
    body = json.dumps({"name": name}, indent=2).replace("\n", "\r\n").encode(encoding)

    expect(api.post("/tenants", content=body, headers={"Content-Type": "application/x-www-form-urlencoded"}), 202)


def test_a_mistyped_dry_run_changes_nothing(api, name):
    def create(query):
        return faults(api.post(f"/tenants?{query}", json={"name": name}))

    assert create("dryrun=true") == {"dryrun": "unknown field; did you mean 'dryRun'?"}
    assert create("dryRun=true&dryRun=false") == {"dryRun": "is given more than once"}
    assert list(create("dryRun=maybe")) == list(create("dryRun=")) == ["dryRun"]
    assert api.tenants(name=name) == []


def test_the_api_rides_out_a_database_outage(api, rpc, anonymous, server, postgres):
    database = server.store.name
    postgres.sql(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
    try:
        postgres.sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", database)
        assert expect(api.get("/tenants"), 503)["reason"] == "DatabaseUnavailable"
        assert rpc.refusal("ListTenants").code == "UNAVAILABLE"
        expect(anonymous.get("/readyz"), 503)
        expect(anonymous.get("/healthz"), 200)
    finally:
        postgres.sql(f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")

    expect(api.get("/tenants"), 200)
    listeners = "SELECT 1 FROM pg_stat_activity WHERE datname = %s AND query LIKE 'LISTEN %%'"
    until(lambda: postgres.sql(listeners, database), "the API listens again")
    assert postgres.password not in server.log.read_text()
