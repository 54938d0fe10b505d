"""Planeyard's image without Docker: this Python, the libraries that the package declares, and our own code.

Its user and entry point are read from the Dockerfile.
"""

import re
import sys
import sysconfig
import tarfile
import tomllib
from collections.abc import Iterator, Mapping
from importlib import metadata
from importlib.util import cache_from_source
from pathlib import Path

from packaging.requirements import Requirement

from planeyard_sandbox.programs.images import LOADER, libraries_of, write_archive

ROOT = Path(__file__).parents[3]
HOME = f"/opt/planeyard/lib/python{sysconfig.get_python_version()}"
SITE = f"{HOME}/site-packages"

_PYTHON = "/opt/planeyard/bin/python"
_UNUSED = {"site-packages", "dist-packages", "test", "idlelib", "tkinter", "ensurepip", "lib2to3"}


def _needed(requirement: Requirement) -> Iterator[str]:
    yield requirement.name
    for inner in map(Requirement, metadata.requires(requirement.name) or ()):
        if not inner.marker or any(inner.marker.evaluate({"extra": extra}) for extra in requirement.extras or [""]):
            yield from _needed(inner)


def _files() -> dict[str, Path]:
    standard = Path(sysconfig.get_path("stdlib"))
    parts = (part for part in standard.iterdir() if part.name not in _UNUSED and not part.name.startswith("config-"))
    files = {f"{HOME}/{path.relative_to(standard)}": path for part in parts for path in (part, *part.rglob("*"))}
    for name in set(_needed(Requirement("planeyard"))):
        for file in metadata.files(name) or ():
            if ".." not in file.parts and file.suffix != ".pth":
                names = [str(file), *([cache_from_source(str(file))] if file.suffix == ".py" else [])]
                files |= {f"{SITE}/{name}": Path(str(file.dist.locate_file(name))) for name in names}
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    for package in (ROOT / folder for folder in wheel["packages"]):
        files |= {f"{SITE}/{path.relative_to(package.parent)}": path for path in package.rglob("*")}
    files[_PYTHON] = Path(sys.executable)
    programs = [files[_PYTHON], *(path for path in files.values() if ".so" in path.suffixes)]
    files |= libraries_of(programs) | {LOADER: Path(LOADER)}
    return {name: path for name, path in files.items() if path.is_file()}


def assemble_planeyard(folder: Path, variants: Mapping[str, Mapping[str, str]]) -> None:
    """For each reference, the files that it has in place of ours."""
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    (user,), (program,) = re.findall(r"(?m)^USER (.*)", dockerfile), re.findall(r'ENTRYPOINT \["(\w+)"]', dockerfile)
    module, _, function = metadata.entry_points(group="console_scripts")[program].value.partition(":")
    script = f"#!{_PYTHON}\nfrom {module} import {function}\n{function}()\n"
    # Debian's Python would not look in site-packages by itself.
    variables = ["PATH=/opt/planeyard/bin", "PYTHONHOME=/opt/planeyard", f"PYTHONPATH={SITE}"]
    settings = {"User": user, "Entrypoint": [program], "Env": variables}

    def layer(name: str, files: Mapping[str, Path]) -> Path:
        with tarfile.open(folder / name, "w", dereference=True) as tar:
            for path, source in files.items():
                # Whole seconds are what bytecode is checked against, and spare each file a second header.
                entry = tar.gettarinfo(source, path.lstrip("/"))
                entry.mode, entry.mtime = 0o755, int(entry.mtime)
                with source.open("rb") as file:
                    tar.addfile(entry, file)
        return folder / name

    base = layer("base.layer", _files())
    for number, (reference, changes) in enumerate(variants.items()):
        texts = {f"/opt/planeyard/bin/{program}": script, **changes}
        sources = {path: folder / f"{number}-{Path(path).name}" for path in texts}
        for path, text in texts.items():
            sources[path].write_text(text)
        write_archive(folder / f"{number}.tar", reference, settings, [base, layer(f"{number}.layer", sources)])
