"""The refusals are in kube-apiserver's own words."""

import pytest

from planeyard_worker.controllers.control_plane.inside.faults import describe
from planeyard_worker.controllers.control_plane.state import Webhooks
from planeyard_worker.kube.errors import RefusedError, TimedOutError, UnreachableError

LATE, FORBIDDEN = TimedOutError("it did not answer in time"), 'configmaps "a" is forbidden: '


@pytest.mark.parametrize(
    ("error", "webhooks", "whose"),
    [
        (RefusedError(400, 'admission webhook "a.test" denied the request: no'), None, "owner"),
        (RefusedError(500, 'Internal error occurred: failed calling webhook "a.test": EOF'), None, "owner"),
        (RefusedError(422, FORBIDDEN + "ValidatingAdmissionPolicy 'a' with binding 'b' denied request"), None, "owner"),
        (RefusedError(403, FORBIDDEN + "policy 'a' with binding 'b' denied request: no"), None, "owner"),
        (RefusedError(429, "Too many requests, please try again later."), None, "owner"),
        (LATE, Webhooks.SOME, "owner"),
        (LATE, Webhooks.NONE, "provider"),
        (LATE, Webhooks.UNKNOWN, "provider"),
        (RefusedError(500, "etcdserver: request timed out"), None, "provider"),
        (RefusedError(504, "Timeout: request did not complete within requested timeout"), None, "provider"),
        (RefusedError(403, FORBIDDEN + "exceeded quota: small"), None, None),
        (UnreachableError("the connection broke"), None, None),
    ],
)
def test_somebody_is_blamed_only_on_evidence(error, webhooks, whose):
    text = describe(error, webhooks)

    assert [one for one in ("owner", "provider") if one in text] == ([whose] if whose else [])


def test_a_failure_of_the_server_itself_is_not_quoted_since_it_can_name_the_datastore():
    assert "db.example.test" not in describe(RefusedError(500, "dial tcp db.example.test:5432: timeout"), None)
