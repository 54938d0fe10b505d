"""How a piece of work ends, and when it is tried again after a failure."""

import random
from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class Result:
    again_in: timedelta | None = None
    """Without this, nothing follows until something marks the work due."""
    failed: bool = False
    """The work is repeated after its back-off, unless `again_in` is shorter."""
    will_be_woken: bool = False
    """Something marks the work due when the cause of the failure has ended, so the back-off starts at its longest."""
    patrol_in: timedelta | None = None

    def __or__(self, other: "Result") -> "Result":
        """Combines two results. It keeps the sooner times, and has failed if either has."""
        return Result(
            again_in=_sooner(self.again_in, other.again_in),
            failed=self.failed or other.failed,
            will_be_woken=self.will_be_woken or other.will_be_woken,
            patrol_in=_sooner(self.patrol_in, other.patrol_in),
        )


DONE = Result()
FAILED = Result(failed=True)


@dataclass(frozen=True)
class BackOff:
    """The delay doubles with each failure in a row, between these bounds."""

    first_seconds: float
    longest_seconds: float

    def after(self, earlier_failures: int) -> timedelta:
        return timedelta(seconds=min(self.first_seconds * 2 ** min(earlier_failures, 16), self.longest_seconds))

    def delay(self, result: Result, earlier_failures: int) -> timedelta | None:
        """Returns how long it is until the work is due again."""
        if not result.failed:
            return result.again_in
        if result.will_be_woken:
            # Many fail for the same cause at once, and must not come back at once.
            return _sooner(result.again_in, timedelta(seconds=self.longest_seconds * random.uniform(0.5, 1)))
        return _sooner(result.again_in, self.after(earlier_failures))


def _sooner(*delays: timedelta | None) -> timedelta | None:
    return min((delay for delay in delays if delay is not None), default=None)
