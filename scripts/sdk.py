"""Generates the Python and TypeScript clients with the generators that sdk/ pins.

Usage: python -m scripts.sdk FOLDER
"""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from planeyard_api.rest.app import create_app
from planeyard_core.platform.database import Database
from planeyard_core.platform.vault import Vault, new_master_key
from planeyard_core.services import Services
from planeyard_sandbox.programs.cache import Programs

PINS = Path(__file__).resolve().parent.parent / "sdk"

_OLDEST_NODE, _OWN_NODE = (22, 18), "24.16.0"


def path_with_node() -> str:
    """The machine's Node.js if it is new enough, or else one in the sandbox's cache."""
    path = os.environ["PATH"]
    if shutil.which("npm") and (node := shutil.which("node")):
        version = subprocess.check_output([node, "--version"], text=True)
        if tuple(map(int, version.removeprefix("v").split(".")[:2])) >= _OLDEST_NODE:
            return path
    return f"{Programs.locate().tool('nodejs', _OWN_NODE)}:{path}"


def python_client(folder: Path) -> None:
    # Apart from ours, since it wants older versions of some libraries.
    tools = folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tools], check=True)
    pip = [sys.executable, "-m", "pip", "--python", f"{tools}/bin/python", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, f"--requirement={PINS}/requirements.txt"], check=True)
    generate = [f"{tools}/bin/openapi-python-client", "generate", "--path=openapi.json", f"--config={PINS}/python.yaml"]
    generate.append(f"--custom-template-path={PINS}/templates")
    subprocess.run([*generate, "--output-path=python", "--overwrite", "--fail-on-warning"], cwd=folder, check=True)


def typescript_client(folder: Path) -> None:
    for name in ("package.json", "package-lock.json", ".npmrc"):
        shutil.copy(PINS / name, folder)
    env = os.environ | {"PATH": path_with_node()}
    subprocess.run(["npm", "ci", "--loglevel=error"], cwd=folder, env=env, check=True)
    generate = ["node_modules/.bin/openapi-ts", "--input=./openapi.json", "--output=typescript", "--no-log-file"]
    subprocess.run(generate, cwd=folder, env=env, check=True)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Nothing connects until a request comes.
    app = create_app(Services(Database(""), Vault(new_master_key())))
    (folder / "openapi.json").write_text(json.dumps(app.openapi(), indent=2))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda generate: generate(folder), (python_client, typescript_client)))
    print(f"The clients are in {folder}/python and {folder}/typescript.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
