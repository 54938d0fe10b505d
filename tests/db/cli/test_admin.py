import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from planeyard_core.errors import UnauthenticatedError


def planeyard(*arguments, env):
    command = [sys.executable, "-m", "planeyard_cli", *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def test_an_empty_database_becomes_an_installation(empty_store, catalog, tmp_path):
    env, file = empty_store.environment, tmp_path / "catalog.yaml"
    file.write_text(yaml.safe_dump(catalog))

    assert "planeyard admin migrate" in planeyard("admin", "seed", file, env=env).stderr
    with ThreadPoolExecutor(2) as pool:
        migrations = list(pool.map(lambda _: planeyard("admin", "migrate", env=env), range(2)))
    assert [result.returncode for result in migrations] == [0, 0]
    assert planeyard("admin", "seed", file, env=env).returncode == 0
    key = planeyard("admin", "create-key", "portal", env=env).stdout.strip()

    assert empty_store.caller(key)
    assert empty_store.sql("SELECT name FROM plans WHERE is_default") == [("standard",)]
    revoked = planeyard("admin", "revoke-key", "portal", env=env)
    assert (revoked.returncode, "planeyard admin create-key" in revoked.stderr) == (0, True)
    assert "no API key named 'portal'" in planeyard("admin", "revoke-key", "portal", env=env).stderr


def test_bad_settings_are_named_without_their_values():
    env = {"PLANEYARD_DATABASE_URL": "postgresql://user:hunter2@127.0.0.1:1/db", "PLANEYARD_HTTP_PORT": "hunter2"}

    result = planeyard("serve", "api", env=env)

    assert result.returncode == 1
    assert [line.split(":")[1].strip() for line in result.stderr.splitlines()] == [
        "PLANEYARD_MASTER_KEYS",
        "PLANEYARD_HTTP_PORT",
    ]
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("verb", "needs"),
    [("adopt", "PLANEYARD_DATABASE_URL and PLANEYARD_MASTER_KEYS"), ("migrate", "PLANEYARD_DATABASE_URL")],
)
def test_with_only_a_clients_variables_it_says_what_it_needs_and_where_to_run_it(verb, needs):
    result = planeyard("admin", verb, env={"PLANEYARD_URL": "http://127.0.0.1:1", "PLANEYARD_TOKEN": "key"})

    assert (result.returncode, f"`planeyard admin {verb}` needs {needs}," in result.stderr) == (1, True)
    assert f"deployment/planeyard-worker -- planeyard admin {verb}" in result.stderr


def test_a_key_from_a_secret_is_adopted_once_replaced_by_the_next_and_never_revived(store):
    first, second = "a" * 32, "b" * 32

    def adopt(key):
        return planeyard("admin", "adopt-key", "first", env=store.environment | {"PLANEYARD_ADMIN_KEY": key})

    refused = adopt("hunter2")
    assert (refused.returncode, "PLANEYARD_ADMIN_KEY: must be 32" in refused.stderr) == (1, True)
    adopt(f"{first}\n")
    assert store.caller(first).is_admin
    adopt(second)

    assert "left as it is" in adopt(first).stdout
    assert store.caller(second).is_admin
    with pytest.raises(UnauthenticatedError, match="revoked"):
        store.caller(first)


def test_a_worker_loads_no_library_that_only_others_ask_for():
    imports = set(planeyard("serve", "worker", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split())

    assert imports >= {"structlog.dev", "nats.aio.transport"}
    assert imports & {"rich.segment", "aiohttp.client"} == set()
