"""The examples of docs/selling/sdks.md, each on a client that knows nothing of Planeyard's own code.

The Python client must also work beside the command.
"""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from planeyard_sandbox.shell import run
from scripts.sdk import path_with_node
from tests.support.packaging.venvs import install_command
from tests.support.servers.database import fill, new_store
from tests.support.servers.processes import api_process

ROOT = Path(__file__).parents[2]


def test_three_generated_clients_each_create_wait_get_a_kubeconfig_and_delete(installation, api, tmp_path):
    sandbox, python = installation.sandbox, tmp_path / "venv/bin/python"
    examples = re.findall(r"(?s)```(?:python|typescript)\n(.*?)```", (ROOT / "docs/selling/sdks.md").read_text())
    for name, text in zip(("rest.py", "example.ts", "calls.py"), examples, strict=True):
        (tmp_path / name).write_text(text)

    run("make", "-C", ROOT, "sdk", f"SDK={tmp_path}", seconds=900)
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    run(
        *pip,
        tmp_path / "python",
        *re.findall(r"(?m)^(?:grpcio|protobuf)==.*", (ROOT / "constraints.txt").read_text()),
        seconds=600,
    )
    outputs = (f"--{kind}_out={tmp_path}" for kind in ("python", "grpc_python"))
    run(
        sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT}/proto", *outputs, *ROOT.glob("proto/planeyard/v1/*.proto")
    )
    env = {
        "PATH": path_with_node(),
        "PLANEYARD_URL": sandbox.url,
        "PLANEYARD_GRPC": sandbox.grpc_address,
        "PLANEYARD_TOKEN": api.token,
    }

    def output_of(command):
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    output_of(
        [
            "node_modules/.bin/tsc",
            "--noEmit",
            "--strict",
            "--skipLibCheck",
            "--module",
            "preserve",
            "--target",
            "es2022",
            "example.ts",
        ]
    )
    with ThreadPoolExecutor() as pool:
        printed = list(
            pool.map(output_of, ([python, "rest.py"], ["node_modules/.bin/tsx", "example.ts"], [python, "calls.py"]))
        )

    names = ["from-python", "from-typescript", "from-grpc"]
    assert [yaml.safe_load(text)["clusters"][0]["name"].rpartition("-")[0] for text in printed] == names
    assert {event["data"]["tenantName"] for event in api.events(type="tenant.deleted")} >= set(names)


def test_the_python_client_is_installed_beside_the_command(postgres, tmp_path):
    run("make", "-C", ROOT, "sdk", f"SDK={tmp_path}", seconds=900)
    programs = install_command(str(ROOT), ROOT / "constraints.txt", tmp_path / "both").parent
    install = ("install", "--no-compile", "--constraint", ROOT / "constraints.txt", tmp_path / "python")
    example = (
        "import sys; from planeyard_client import AuthenticatedClient; "
        "from planeyard_client.api.projects import list_projects; "
        "print(list_projects.sync(client=AuthenticatedClient(*sys.argv[1:])).items[0].name)"
    )

    run(programs / "pip", *install, seconds=600)

    run(programs / "pip", "check")
    with new_store(postgres) as store, api_process(fill(store, {"projects": ["bakery"]}), tmp_path) as server:
        assert run(programs / "python", "-c", example, server.url, server.token).strip() == "bakery"
