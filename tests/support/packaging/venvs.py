"""Planeyard as a user installs it, in a virtual environment of its own."""

import sys
from pathlib import Path

from planeyard_sandbox.shell import run


def install_command(requirement: str, constraints: Path, venv: Path) -> Path:
    """The path of its `planeyard` command."""
    run(sys.executable, "-m", "venv", venv, seconds=300)
    run(venv / "bin/pip", "install", "--no-compile", "--constraint", constraints, requirement, seconds=900)
    return venv / "bin/planeyard"
