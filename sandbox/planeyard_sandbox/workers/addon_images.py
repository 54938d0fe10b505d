"""The addons' images for one version of Kubernetes. Each function returns a folder of archives to import."""

from pathlib import Path

from planeyard_core.models.spec.addons import KonnectivityAgent, KonnectivityServer
from planeyard_core.models.spec.images import CORE_DNS, IMAGES, KONNECTIVITY, tag_for
from planeyard_sandbox import go_programs, images
from planeyard_sandbox.programs import Programs, Progress

SERVER_IMAGES = {f"{KonnectivityServer().image}:{tag}": tag for tag in IMAGES[KONNECTIVITY].values()}


def node_images(programs: Programs, version: str, progress: Progress) -> list[Path]:
    minor = int(version.split(".")[1])
    dns, tunnel = tag_for(IMAGES, CORE_DNS, minor), tag_for(IMAGES, KONNECTIVITY, minor)
    kube_proxy = programs.kubernetes(version) / "kube-proxy"

    def assemble(folder: Path) -> None:
        images.assemble_kube_proxy(folder / "kube-proxy.tar", version, kube_proxy, programs.system)
        for name in ("pause.tar", "busybox.tar"):
            (folder / name).hardlink_to(programs.images / name)

    return [
        programs.cached("node-images", (version, images.RECIPE_REVISION), assemble),
        _image(programs, go_programs.core_dns(dns), "registry.k8s.io/coredns/coredns", progress),
        _image(programs, go_programs.konnectivity("agent", tunnel), KonnectivityAgent().image, progress),
    ]


def server_image(programs: Programs, tag: str, progress: Progress) -> Path:
    return _image(programs, go_programs.konnectivity("server", tag), KonnectivityServer().image, progress)


def _image(programs: Programs, program: go_programs.GoProgram, name: str, progress: Progress) -> Path:
    def assemble(folder: Path) -> None:
        binary = go_programs.built(programs, program, progress)
        images.assemble_alone(folder / "image.tar", f"{name}:{program.version}", binary)

    return programs.cached(f"{program.name}-image", (program, images.RECIPE_REVISION), assemble)
