"""Reads and writes throughout a rollout, by Kubernetes' own client on connections that it keeps.

That client speaks HTTP/2, where a server that stops says which requests it has taken. HTTP/1.1 has no such message: any
server may close a kept connection while a request is on its way, so that protocol cannot show that none is lost.
"""

import json
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from tests.support.clients.kubectl import Kubectl
from tests.support.waiting import until

_PERIOD_SECONDS = 0.05
# With this many objects waiting, the second kubectl already sends without a pause. More would only lengthen the wait
# for it at the end. They are still fed slowly, since an object whose request has failed is never seen.
_BACKLOG, _BACKLOG_PERIOD_SECONDS = 10, 0.5


@dataclass
class Traffic:
    sent: list[str] = field(default_factory=list)
    errors: str = ""


@contextmanager
def traffic(kubectl: Kubectl) -> Iterator[Traffic]:
    """One kubectl creates ConfigMaps as they are fed to it, and a second reads each and annotates it `seen`."""
    made, done, prefix = Traffic(), threading.Event(), uuid4().hex[:8]

    def is_behind() -> bool:
        # kubectl reads 4 KiB before it takes the first object, so there is no backlog until one has been seen.
        return 0 < Path(seen.name).read_bytes().count(b"\n") < len(made.sent) - _BACKLOG

    def feed() -> None:
        assert creator.stdin
        with creator.stdin as pipe:
            while not done.wait(_BACKLOG_PERIOD_SECONDS if is_behind() else _PERIOD_SECONDS):
                made.sent.append(name := f"{prefix}-{len(made.sent)}")
                pipe.write(json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}).encode())
                pipe.flush()

    def catch_up() -> None:
        wanted = f"/{prefix}-{len(made.sent)}\n"
        until(lambda: wanted in Path(seen.name).read_text(), "the next object is written and read")

    with tempfile.NamedTemporaryFile() as seen, tempfile.NamedTemporaryFile("a") as errors:
        create = [*kubectl.command, "create", "--filename=-", "--validate=false", "--output=json"]
        annotate = [*kubectl.command, "annotate", "--filename=-", "seen=yes", "--output=name"]
        with (
            subprocess.Popen(create, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, env={}) as creator,
            subprocess.Popen(annotate, stdin=creator.stdout, stdout=seen, stderr=errors, env={}),
        ):
            feeder = threading.Thread(target=feed)
            feeder.start()
            try:
                catch_up()
                yield made
                catch_up()
            finally:
                done.set()
                feeder.join()
        made.errors = Path(errors.name).read_text()
