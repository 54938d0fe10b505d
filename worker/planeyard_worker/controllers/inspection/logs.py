"""Reads the end of one container's log from each pod of a control plane, through the management cluster."""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import accumulate, islice
from operator import attrgetter

from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import InvalidError
from planeyard_core.inspections.schemas import AUDIT, Log, LogLine, LogQuery
from planeyard_core.models.base import Document, clip
from planeyard_core.models.merge import at_path
from planeyard_core.spec import reserved
from planeyard_worker.controllers.inspection.audit_events import is_event, read_event, tells_of_audit
from planeyard_worker.controllers.inspection.redaction import Redaction
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.kamaji import objects_of

_MOST_CHARACTERS, _LONGEST_LINE = 512 * 1024, 16 * 1024
_SECONDS = 8


def read_log(cluster: KubeClient, plane: ControlPlaneRow, query: LogQuery, redaction: Redaction) -> Log:
    pods = list(objects_of(Applier(cluster), plane, kinds.POD).values())
    container = reserved.API_SERVER.container if query.component == AUDIT else query.component
    names = {
        one["name"] for pod in pods for one in (*pod["spec"]["containers"], *pod["spec"].get("initContainers", ()))
    }
    if pods and container not in names:
        raise InvalidError.at("component", f"must be one of {', '.join(sorted({*names, AUDIT}))}")
    reader, deadline = _Reader(query, redaction), time.monotonic() + _SECONDS
    lines, warnings = list[LogLine](), list[str]()
    for pod, is_previous in _logs_among(pods, container):
        name, cause = pod["metadata"]["name"], "there was no time left"
        try:
            if time.monotonic() < deadline:
                path = f"{kinds.POD.path(plane.namespace, name)}/log"
                lines += reader.tail(name, cluster.lines(path, _options(query, container, is_previous)))
                continue
        except KubeError as error:
            cause = "the provider can see why" if redaction.for_member else str(error)
        warnings.append(f"The log of the pod {name} could not be read: {cause}.")
    if redaction.for_member and plane.tenant and (owned_since := plane.tenant.owned_since):
        # A transfer restarts no pod, so their logs tell of the former project's people.
        lines = [line for line in lines if line.time > owned_since]
    kept = _newest(sorted(lines, key=attrgetter("time")), query.tail)
    return Log(items=kept, truncated=len(kept) < len(lines), warnings=list(dict.fromkeys(warnings)))


def _logs_among(pods: Iterable[Document], container: str) -> Iterator[tuple[Document, bool]]:
    """A kubelet has the log of a container's present run and of the one before, which says why that has ended."""
    for pod in pods:
        statuses = (
            *(at_path(pod, "status.containerStatuses") or ()),
            *(at_path(pod, "status.initContainerStatuses") or ()),
        )
        for status in (status for status in statuses if status["name"] == container):
            if at_path(status, "lastState.terminated"):
                yield pod, True
            if "waiting" not in status.get("state", {"waiting": None}):
                yield pod, False


def _options(query: LogQuery, container: str, is_previous: bool) -> dict[str, str]:
    since = {"sinceSeconds": str(query.since_seconds)} if query.since_seconds else {}
    return {"container": container, "timestamps": "true", "previous": str(is_previous).lower(), **since}


def _newest(lines: Sequence[LogLine], most: int) -> list[LogLine]:
    sizes = accumulate(len(line.text) for line in reversed(lines[-most:]))
    count = sum(size <= _MOST_CHARACTERS for size in sizes)
    return list(lines[len(lines) - count :])


class _Reader:
    def __init__(self, query: LogQuery, redaction: Redaction) -> None:
        self._query, self._redaction = query, redaction
        self._words = (query.search or "").lower().split()

    def tail(self, pod: str, stream: Iterable[bytes]) -> list[LogLine]:
        """Returns one line more than was asked for, if there is one, which shows that the answer leaves some out."""
        stamped = (raw.decode(errors="replace").partition(" ") for raw in stream)
        # Only lines that may be returned are parsed and redacted, since a log has up to ten megabytes.
        candidates = [
            (moment, text) for moment, _, text in stamped if self._is_of_component(text) and self._matches(text)
        ]
        lines = filter(None, (self._line(pod, moment, text) for moment, text in reversed(candidates)))
        return list(islice(lines, self._query.tail + 1))[::-1]

    def _is_of_component(self, text: str) -> bool:
        if self._query.component == AUDIT:
            return is_event(text)
        return not (tells_of_audit(text) or self._redaction.hides(text))

    def _matches(self, text: str) -> bool:
        return all(word in text.lower() for word in self._words)

    def _line(self, pod: str, moment: str, text: str) -> LogLine | None:
        try:
            logged_at = datetime.fromisoformat(moment)
        except ValueError:
            # The kubelet's own remarks have no time.
            return None
        request = None
        if self._query.component != AUDIT:
            text = self._redaction.apply(text)
        elif event := read_event(text, self._redaction):
            text, request = event
        else:
            return None
        # This is asked again, or a search could find out what was hidden.
        if not self._matches(text):
            return None
        return LogLine(time=logged_at, pod=pod, text=clip(text, _LONGEST_LINE), request=request)
