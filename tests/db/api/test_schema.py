"""The OpenAPI document is true, and fit for generators."""

import re
import subprocess
import sys
from pathlib import Path

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# No worker reads this database, and without one these requests would rightly get 503.
AS_A_WORKER_WOULD = """
    CREATE FUNCTION serve() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF TG_TABLE_NAME = 'grants' THEN NEW.bound_at = now(); NEW.unbound_at = NEW.revoked_at;
        ELSE NEW.ready = true; END IF;
        RETURN NEW;
    END $$;
    CREATE TRIGGER serve BEFORE INSERT OR UPDATE ON grants FOR EACH ROW EXECUTE FUNCTION serve();
    CREATE TRIGGER serve BEFORE INSERT ON datastores FOR EACH ROW EXECUTE FUNCTION serve()
"""


def test_operations_have_clean_ids_and_typed_errors_and_bodies_have_examples(api):
    document = api.get("/openapi.json").json()
    operations = [one for path in document["paths"].values() for one in path.values() if "security" in one]

    names = [operation["operationId"] for operation in operations]
    assert (len(set(names)), [name for name in names if not re.fullmatch("[a-z][A-Za-z]+", name)]) == (len(names), [])
    errors = [answer["content"] for one in operations for status, answer in one["responses"].items() if status >= "400"]
    assert {str(content) for content in errors} == {
        str({"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}})
    }
    bodies = [
        one["requestBody"]["content"]["application/json"]["schema"]
        for one in operations
        if one.get("requestBody", {}).get("required")
    ]
    schemas = [document["components"]["schemas"][body["$ref"].rpartition("/")[2]] for body in bodies if "$ref" in body]
    assert [schema["title"] for schema in schemas if not schema.get("examples")] == []


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(server, api, tmp_path):
    tenant = server.store.pass_for_ready(api.create("known", deletionProtection=True))
    backup = server.store.pass_for_taken(api.act(tenant, "backups"), tenant)
    api.make("webhooks", name="known", url="https://a.example.test")
    known = {"tenants": tenant["id"], "backups": backup["id"], "operations": tenant["operation"]["id"]}
    known |= {"projects": "other", "plans": "tooled", "datastores": "spare", "webhooks": "known"}
    known["api-keys"] = api.make("api-keys", name="known", role="admin")["id"]
    server.store.sql("UPDATE control_planes SET endpoint = 'https://192.0.2.1:6443'")
    server.store.sql(AS_A_WORKER_WOULD)
    # Random ids would meet only 404, and a random `wait` would take minutes.
    config = 'headers = { Authorization = "Bearer ${KEY}" }\nparameters = { "query.wait" = 0 }\n' + "".join(
        f'[[operations]]\ninclude-path-regex = "^/{kind}/"\nparameters = {{ "path.id" = "{one}", "query.wait" = 0 }}\n'
        for kind, one in known.items()
    )
    (tmp_path / "schemathesis.toml").write_text(config)
    key = api.make("api-keys", name="fuzz", role="admin", requestsPerMinute=1_000_000)["key"]
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{server.url}/openapi.json",
        f"--checks={CHECKS}",
    ]
    command += [
        "--seed=1",
        "--max-examples=10",
        "--phases=examples,fuzzing",
        "--suppress-health-check=all",
        "--generation-database=none",
    ]

    result = subprocess.run(command, cwd=tmp_path, env={"KEY": key}, capture_output=True, text=True, timeout=900)

    assert result.returncode == 0, result.stdout[-20000:]
    assert "Authentication failed" not in result.stdout
    assert int(re.findall(r"(\d+) generated", result.stdout)[0]) > 400
