"""Builds images from the real programs under their upstream names, so that production manifests run unchanged."""

import hashlib
import json
import re
import struct
import tarfile
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO
from pathlib import Path

from planeyard_core.spec.images import HAPROXY_IMAGE
from planeyard_sandbox.programs.distribution import IPTABLES, library_folders
from planeyard_sandbox.shell import SYSTEM_PATH, attempt, run

# Raise this with any change here, or cached images stay as they are.
RECIPE_REVISION = 4
PAUSE_IMAGE = "registry.k8s.io/pause:3.10"
# This image lets users try sidecars.
BUSYBOX_IMAGE = "docker.io/library/busybox:1.35"
CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
# A tenant's node gets these archives too.
TOOL_ARCHIVES = ("pause.tar", "busybox.tar", "haproxy.tar")

# conda-forge's Kubernetes programs look static, but cannot start without this loader.
LOADER = "/lib64/ld-linux-x86-64.so.2"
# This is cap_net_bind_service=+ep, as upstream sets it. Without it a pod that fails in production would pass here.
_BIND_SERVICE = struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0).decode()
_VARIABLES = ["PATH=/usr/local/bin:/bin", "XTABLES_LIBDIR=/lib/xtables"]
_WITH_CAPABILITY = {"kube-apiserver", "coredns"}


def assemble_control_plane(target: Path, version: str, kubernetes: Path) -> None:
    for name in CONTROL_PLANE:
        files = {f"/usr/local/bin/{name}": kubernetes / name}
        _write_image(target / f"{name}.tar", f"registry.k8s.io/{name}:v{version}", [name], files)


def assemble_tools(target: Path, system: Path) -> None:
    """`system` is where the distribution's packages were unpacked."""
    busybox = system / "bin/busybox"
    _write_image(target / "pause.tar", PAUSE_IMAGE, ["/bin/sleep", "2147483647"], {"/bin/sleep": busybox})
    shell, applets = {"/bin/busybox": busybox}, applets_of(busybox)
    _write_image(target / "busybox.tar", BUSYBOX_IMAGE, [], shell, applets)
    # Upstream's image is based on Alpine, so it has busybox too. This signal lets open connections finish.
    files, settings = (
        shell | {"/usr/local/bin/haproxy": system / "bin/haproxy"},
        {"StopSignal": "SIGUSR1", "User": "99"},
    )
    _write_image(target / "haproxy.tar", HAPROXY_IMAGE, ["haproxy"], files, applets, library_folders(system), settings)


def applets_of(busybox: Path) -> dict[str, str]:
    return {f"/bin/{name}": "/bin/busybox" for name in run(busybox, "--list").split() if name != "busybox"}


def assemble_kine(archive: Path, reference: str, kine: Path, busybox: Path) -> None:
    """Adds a shell and `rm`, since upstream's image has them too."""
    tools = dict.fromkeys(["/bin/rm", "/bin/sh"], "/bin/busybox")
    _write_image(archive, reference, ["/bin/kine"], {"/bin/busybox": busybox, "/bin/kine": kine}, tools)


def assemble_single_binary(archive: Path, reference: str, program: Path) -> None:
    _write_image(archive, reference, [f"/{program.name}"], {f"/{program.name}": program})


def assemble_kube_proxy(archive: Path, version: str, kube_proxy: Path, system: Path) -> None:
    reference = f"registry.k8s.io/kube-proxy:v{version}"
    assemble_with_iptables(archive, reference, {"/usr/local/bin/kube-proxy": kube_proxy}, system)


def assemble_with_iptables(
    archive: Path, reference: str, programs: Mapping[str, Path], system: Path, libraries: Sequence[Path] = ()
) -> None:
    """The first program is the entry point. `system` is where the distribution's packages were unpacked."""
    places = [system / "root", Path("/")]
    multi = next(path for root in places for path in root.glob("usr/*bin/xtables-nft-multi"))
    extensions = next(path for root in places for path in root.glob("usr/lib*/**/xtables") if path.is_dir())
    files = {**programs, "/bin/xtables-nft-multi": multi}
    files |= {f"/lib/xtables/{path.name}": path for path in sorted(extensions.glob("*.so"))}
    names = dict.fromkeys((f"/bin/{name}" for name in IPTABLES), "/bin/xtables-nft-multi")
    entrypoint = [Path(next(iter(programs))).name]
    _write_image(archive, reference, entrypoint, files, names, [*library_folders(system), *libraries])


def _write_image(
    archive: Path,
    reference: str,
    entrypoint: Sequence[str],
    programs: Mapping[str, Path],
    links: Mapping[str, str] | None = None,
    libraries: Sequence[Path] = (),
    settings: Mapping[str, object] | None = None,
) -> None:
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        layer = Path(scratch, "layer.tar")
        write_layer(layer, programs, links or {}, libraries)
        write_archive(archive, reference, {"Entrypoint": entrypoint, "Env": _VARIABLES, **(settings or {})}, [layer])


def write_archive(archive: Path, reference: str, settings: Mapping[str, object], layers: Sequence[Path]) -> None:
    rootfs = {"type": "layers", "diff_ids": [_digest(layer) for layer in layers]}
    documents = {
        "config.json": {"architecture": "amd64", "os": "linux", "config": settings, "rootfs": rootfs},
        "manifest.json": [{"Config": "config.json", "RepoTags": [reference], "Layers": [one.name for one in layers]}],
    }
    with tarfile.open(archive, "w") as image:
        for layer in layers:
            image.add(layer, layer.name)
        for name, document in documents.items():
            entry, data = tarfile.TarInfo(name), json.dumps(document).encode()
            entry.size = len(data)
            image.addfile(entry, BytesIO(data))


def libraries_of(programs: Iterable[Path], library_path: str = "") -> dict[str, Path]:
    needs = attempt("ldd", *programs, env={"PATH": SYSTEM_PATH, "LD_LIBRARY_PATH": library_path}).stdout
    return {f"/lib/{name}": Path(found) for name, found in re.findall(r"(\S+) => (/\S+)", needs)}


def _digest(layer: Path) -> str:
    with layer.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def write_layer(layer: Path, programs: Mapping[str, Path], links: Mapping[str, str], search: Sequence[Path]) -> None:
    """Adds the programs' libraries too, which are looked for in `search` and then on the host."""
    libraries = libraries_of(programs.values(), ":".join(map(str, search)))
    with tarfile.open(layer, "w", format=tarfile.PAX_FORMAT) as tar:
        for path, source in {**programs, **libraries, LOADER: Path(LOADER)}.items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.size, entry.mode = source.stat().st_size, 0o755
            if source.name in _WITH_CAPABILITY:
                entry.pax_headers = {"SCHILY.xattr.security.capability": _BIND_SERVICE}
            with source.open("rb") as file:
                tar.addfile(entry, file)
        for path, target in links.items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            tar.addfile(entry)
