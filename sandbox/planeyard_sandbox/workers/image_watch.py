"""Compiles konnectivity's server when a tenant first asks for it, since `up` compiles nothing."""

import subprocess
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.programs.cache import Programs
from planeyard_sandbox.supervisor.control import cluster_control
from planeyard_sandbox.workers.addon_images import SERVER_IMAGES, server_image

_WITH_KONNECTIVITY = "component.kamaji.clastix.io/konnectivity-kubeconfig"
_IMAGES = '{.spec.containers[*].image}{"\\n"}'


def _announce(title: str) -> AbstractContextManager[None]:
    print(title, flush=True)
    return nullcontext()


def main(sandbox: Sandbox) -> None:
    programs = Programs.locate()
    kubectl = sandbox.kubectl(programs["kubectl"])
    watch = ["get", "pods", "--all-namespaces", f"--selector={_WITH_KONNECTIVITY}", "--watch"]
    command = [*kubectl, *watch, f"--output=jsonpath={_IMAGES}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={}) as process:
        try:
            for image in (image for line in process.stdout or () for image in line.split()):
                if minor := SERVER_IMAGES.get(image):
                    folder = server_image(programs, minor, _announce)
                    cluster_control(sandbox).import_images(folder, {"PATH": programs.path})
        finally:
            process.kill()


if __name__ == "__main__":
    home = Path(sys.argv[1])
    main(next(one for one in Sandbox(home.name, home).each_cluster() if one.node_name == sys.argv[2]))
