"""The client verbs, as a user runs them."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.clients.rest import Json


class Planeyard:
    def __init__(self, url: str, token: str, **env: str) -> None:
        self.url = url
        self.command = [str(Path(sys.executable).with_name("planeyard"))]
        self.env = {"PLANEYARD_URL": url, "PLANEYARD_TOKEN": token, **env}

    def __call__(self, *arguments: object) -> str:
        result = self.attempt(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def attempt(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=self.env, input="", capture_output=True, text=True, timeout=300)

    def json(self, *arguments: object) -> Json:
        found: Json = json.loads(self(*arguments, "--output=json"))
        return found

    def failure(self, code: int, *arguments: object) -> str:
        result = self.attempt(*arguments)
        assert (result.returncode, result.stdout) == (code, ""), result.stderr
        return result.stderr
