"""Carries out `planeyard sandbox add-version`."""

import os

from planeyard_core.versions.schemas import VersionCreate
from planeyard_sandbox.api import api_client, body_of
from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.programs.cache import Programs, Progress
from planeyard_sandbox.programs.kubernetes import control_plane_images
from planeyard_sandbox.supervisor.control import import_everywhere


def add_version(sandbox: Sandbox, given: str, progress: Progress) -> str:
    """Gives the management clusters the images of that release, and offers it. Returns the version's name."""
    os.umask(0o022)
    name, programs = VersionCreate.parse({"name": given.strip()}).name, Programs.locate()
    images = control_plane_images(programs, name.removeprefix("v"), progress)
    with progress(f"Offering {name}"), api_client(sandbox) as api:
        import_everywhere(sandbox, images, {"PATH": programs.path})
        if api.get(f"/versions/{name}").is_error:
            body_of(api.post("/versions", json={"name": name}))
    return name
