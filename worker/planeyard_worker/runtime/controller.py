"""What the runner asks of a controller."""

from abc import ABC, abstractmethod
from typing import ClassVar

from planeyard_core.platform.database import Session
from planeyard_core.platform.tables import WorkKind
from planeyard_core.platform.work import Claim
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import BackOff, Result


class Controller(ABC):
    """Looks after one kind of work. One instance serves all threads of a worker."""

    kind: ClassVar[WorkKind]
    back_off: ClassVar[BackOff] = BackOff(first_seconds=1, longest_seconds=64)

    def __init__(self, context: Context) -> None:
        self.context = context

    @abstractmethod
    def hold(self, session: Session, claim: Claim) -> None:
        """Locks the subject's row, and then renews the lease. Each transaction under the lease starts with this."""

    @abstractmethod
    def reconcile(self, lease: Lease) -> Result:
        """Is told only which subject is due, and reads the rest from the rows, so it can be repeated at any time."""
