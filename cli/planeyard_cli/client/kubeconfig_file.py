"""Merges a kubeconfig into the user's own file, as kubectl would write it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.options import documents_in
from planeyard_cli.client.rest import Json
from planeyard_core.models.merge import at_path

_LISTS = ("clusters", "users", "contexts")


def own_kubeconfig() -> Path:
    """Of several files in KUBECONFIG the first one wins, so an entry in any other could stay hidden."""
    first = next(filter(None, os.environ.get("KUBECONFIG", "").split(os.pathsep)), "~/.kube/config")
    return Path(first).expanduser()


def read_kubeconfig(path: Path) -> Json:
    documents = documents_in(str(path)) if path.exists() else []
    config = documents[0] if len(documents) == 1 else None if documents else {}
    if not isinstance(config, dict) or config.get("kind", "Config") != "Config":
        raise CommandError(Exit.INVALID, f"{path}: must hold one document of the kind Config, and is left as it is")
    for name in _LISTS:
        entries = config.get(name) or []
        if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
            raise CommandError(Exit.INVALID, f"{path}: {name} must be a list of entries with names")
    return config


def merge_kubeconfig(path: Path, new: Json) -> None:
    """Entries with the new names are replaced, and all others stay. A context keeps the namespace chosen for it."""
    from planeyard_core.models.strict_yaml import write_yaml

    with _locked(path):
        config: Json = {"apiVersion": "v1", "kind": "Config"} | read_kubeconfig(path)
        for name in _LISTS:
            (entry,), present = new[name], config.get(name) or []
            same = [one for one in present if one.get("name") == entry["name"]]
            if same and (namespace := at_path(same[0], "context.namespace")):
                entry["context"]["namespace"] = namespace
            config[name] = [*(one for one in present if one not in same), entry]
        write_private(path.resolve(), write_yaml([config | {"current-context": new["current-context"]}]))


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """kubectl takes the same lock before it writes."""
    lock = path.with_name(f"{path.name}.lock")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.touch(exist_ok=False)
        try:
            yield
        finally:
            lock.unlink()
    except FileExistsError:
        raise CommandError(Exit.CONFLICT, f"{lock}: exists. If no kubectl is writing the file, remove it") from None
    except OSError as error:
        raise CommandError(Exit.FAILED, f"{path}: {error.strerror}") from None


def write_private(path: Path, text: str) -> None:
    """Replaces the file in one step, so that no reader and no crash meets half of it."""
    import tempfile

    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, prefix=path.name, delete=False) as file:
        file.write(text)
    Path(file.name).replace(path)
