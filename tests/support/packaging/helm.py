import json
import subprocess
from pathlib import Path

import yaml

from planeyard_sandbox.shell import attempt
from tests.support.clients.rest import Json
from tests.support.tools import tool

CHART = Path(__file__).parents[3] / "deploy/chart"
LEAST = {
    "image": {"repository": "a.test/planeyard"},
    "secretName": "settings",
    "tls": {"secretName": "tls"},
    "withoutBackups": True,
}


def helm(home: Path, *arguments: object, values: Json | None = None) -> subprocess.CompletedProcess[str]:
    given = [] if values is None else ["--values=-"]
    return attempt(
        tool("helm"), *map(str, arguments), *given, stdin=json.dumps(values), env={"HOME": str(home)}, seconds=700
    )


def rendered(home: Path, **values: object) -> list[Json]:
    result = helm(home, "template", "py", CHART, values=LEAST | values)
    assert result.returncode == 0, result.stderr
    return list(filter(None, yaml.safe_load_all(result.stdout)))
