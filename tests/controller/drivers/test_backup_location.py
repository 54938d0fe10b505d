"""The files of backups, in a folder and in a real S3 server."""

import hashlib
import os
from contextlib import suppress

import httpx
import pytest

from planeyard_worker.copying.location import BackupLocation
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.runtime.tries import JobError
from tests.support.servers.ports import reserve_port
from tests.support.servers.processes import Process
from tests.support.tools import tool
from tests.support.waiting import until

USER, PASSWORD = "planeyard", "not-for-the-log"
PIECES = [os.urandom(1024 * 1024) for _ in range(11)]
WHOLE = b"".join(PIECES)


def hold():
    pass


def refusal(step):
    with pytest.raises(JobError) as raised:
        step()
    return raised.value


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("s3"), f"127.0.0.1:{reserve_port()}"
    (folder / "data/backups").mkdir(parents=True)
    env = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{address}/minio/health/cluster", trust_env=False).is_success

    command = [tool("minio"), "server", "--quiet", f"--address={address}", folder / "data"]
    with Process(command, env | {"HOME": str(folder), "PATH": os.defpath}, folder / "log").running():
        until(answers, "the S3 server answers")
        yield f"http://{address}"


@pytest.fixture
def bucket(s3, monkeypatch):
    login = {"ACCESS_KEY_ID": USER, "SECRET_ACCESS_KEY": PASSWORD}
    for name, value in (login | {"ENDPOINT_URL": s3}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return "s3://backups/some/prefix"


@pytest.fixture(params=["folder", "bucket"])
def location(request, tmp_path):
    return BackupLocation(
        request.getfixturevalue("bucket") if request.param == "bucket" else f"file://{tmp_path}/new", hold
    )


def test_a_file_is_written_read_checked_and_cleared(location):
    size, checksum = location.write("a/b/1", PIECES)
    kept = {path: location.write(path, [b"small"])[1] for path in ("a/b/2", "a/bb/1")}

    assert (size, checksum) == (len(WHOLE), hashlib.sha256(WHOLE).hexdigest())
    assert b"".join(location.read("a/b/1", checksum)) == WHOLE
    assert refusal(lambda: list(location.read("a/b/2", checksum))).reason == "BackupDamaged"
    location.clear("a/b", but="a/b/2")
    assert refusal(lambda: list(location.read("a/b/1", checksum))).reason == "BackupMissing"
    assert [list(location.read(path, checksum)) for path, checksum in kept.items()] == [[b"small"]] * 2
    for _ in range(2):
        location.clear("a/b")
    assert refusal(lambda: list(location.read("a/b/2", kept["a/b/2"]))).reason == "BackupMissing"


def test_a_source_that_fails_midway_keeps_its_error_and_leaves_no_file(location):
    def failing():
        yield from PIECES
        raise DataStoreError("DataStoreUnreachable", "gone")

    with pytest.raises(DataStoreError, match="gone"):
        location.write("c/d/1", failing())

    assert refusal(lambda: list(location.read("c/d/1", ""))).reason == "BackupMissing"


def test_a_wrong_key_is_reported_without_being_shown(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-and-secret")

    error = refusal(lambda: BackupLocation(bucket, hold).write("a/1", [b"a"]))

    assert (error.reason, error.final) == ("BackupStoreFailed", False)
    assert ("403" in str(error), "wrong-and-secret" in str(error)) == (True, False)
