from datetime import timedelta

import pytest

from planeyard_core.platform.tables import WorkKind
from planeyard_worker.controllers.registry import CONTROLLERS
from planeyard_worker.runtime.result import DONE, FAILED, BackOff, Result

SECOND = timedelta(seconds=1)
BACK_OFF = BackOff(first_seconds=0.5, longest_seconds=20)


@pytest.mark.parametrize(
    ("result", "earlier_failures", "seconds"),
    [
        (DONE, 3, None),
        (Result(again_in=60 * SECOND), 3, 60),
        (FAILED, 0, 0.5),
        (FAILED, 3, 4),
        (FAILED, 10_000, 20),
        (FAILED | Result(again_in=SECOND), 3, 1),
        (FAILED | Result(again_in=timedelta(0)), 3, 0),
        (Result(again_in=60 * SECOND) | FAILED | Result(again_in=30 * SECOND), 3, 4),
        (Result(again_in=60 * SECOND, will_be_woken=True), 0, 60),
    ],
)
def test_work_is_due_again_at_the_sooner_of_its_own_time_and_its_back_off(result, earlier_failures, seconds):
    delay = BACK_OFF.delay(result, earlier_failures)

    assert (None if delay is None else delay.total_seconds()) == seconds


def test_a_failure_whose_end_will_wake_the_work_is_not_retried_soon():
    assert 10 * SECOND <= BACK_OFF.delay(FAILED | Result(will_be_woken=True), 0) <= 20 * SECOND


def test_each_kind_of_work_has_one_controller():
    assert sorted(controller.kind for controller in CONTROLLERS) == sorted(WorkKind)
