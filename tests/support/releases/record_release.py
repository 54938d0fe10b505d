"""Runs the release, and keeps what it stored and what it promised its clients, for the tests in tests/db/released.

Usage, as root: python -m tests.support.releases.record_release
"""

import json
import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from planeyard_sandbox.shell import run
from tests.support.releases.answers import all_answers
from tests.support.releases.release import RELEASE, ROOT, Release, fill_sandbox
from tests.support.sandbox.installation import Installation, throwaway_sandbox
from tests.support.tools import tool


def record(release: Release, installation: Installation, target: Path) -> None:
    sandbox, contents = installation.sandbox, fill_sandbox(release, installation)
    for name in ("dispatcher", "worker"):
        installation.control.stop(name)
    facts = {
        "moment": datetime.now(UTC).isoformat(),
        "master_key": sandbox.state.master_key,
        "backup_url": (sandbox.folder / "backups").as_uri(),
        "authorities": {name: installation.secrets(one)["ca"]["ca.crt"] for name, one in contents.tenants.items()},
        **{key: getattr(contents, key) for key in ("admin_key", "member_key", "session", "webhook_secret")},
    }
    documents = {
        "answers": all_answers(installation.api, contents.usage_query),
        "facts": facts,
        "openapi": installation.api.get("/openapi.json").json(),
    }
    target.mkdir()
    for name, document in documents.items():
        (target / f"{name}.json").write_text(json.dumps(document, indent=1) + "\n")
    login = {"PGHOST": sandbox.addresses.node, "PGUSER": "planeyard", "PGPASSWORD": sandbox.state.postgres_password}
    run(tool("pg_dump"), "--no-owner", f"--file={target}/database.sql", "planeyard", env=login)
    shutil.copytree(sandbox.folder / "backups", target / "backups")
    shutil.copytree(release.source / "proto/planeyard", target / "proto/planeyard")
    shutil.copy(release.source / "deploy/crds.yaml", target)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, throwaway_sandbox("release") as sandbox:
        release = Release(Path(scratch), sandbox)
        release("up")
        record(release, Installation(sandbox, Path(scratch)), ROOT / "tests/db/released" / RELEASE)


if __name__ == "__main__":
    main()
