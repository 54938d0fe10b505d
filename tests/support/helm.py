import json
import subprocess
from pathlib import Path

from planeyard_sandbox.programs import Programs
from planeyard_sandbox.shell import attempt
from tests.support.rest import Json

CHART = Path(__file__).parents[2] / "deploy/chart"


def helm(home: Path, *arguments: object, values: Json | None = None) -> subprocess.CompletedProcess[str]:
    program = Programs.locate().tool("kubernetes-helm", "4.2.0") / "helm"
    given = [] if values is None else ["--values=-"]
    return attempt(
        program, *map(str, arguments), *given, stdin=json.dumps(values), env={"HOME": str(home)}, seconds=700
    )
