import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml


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

    assert empty_store.services.api_keys.authenticate(f"Bearer {key}")
    assert empty_store.sql("SELECT name FROM plans WHERE is_default") == [("standard",)]
    assert planeyard("admin", "revoke-key", "portal", env=env).returncode == 0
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


def test_the_protos_pass_buf_lint(installation):
    buf = installation.programs.tool("buf", "1.66.0") / "buf"

    result = subprocess.run([buf, "lint", Path(__file__).parents[3] / "proto"], capture_output=True, text=True)

    assert (result.returncode, result.stdout) == (0, "")
