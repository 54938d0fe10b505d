"""Names the workflows and their stages. The workers have the table of stages for each.

A move, a restore and a clone are transfers: each fills new storage, and then switches the control plane to it.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from planeyard_core.errors import InvalidError

ACCEPT_ANNOTATION = "planeyard.io/accept-client-restart"
TIMEOUT_ANNOTATION = "kamaji.clastix.io/migration-timeout"
_UNITS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "\u00b5s": 1e-6, "ns": 1e-9}
_SPAN = r"([0-9]{1,9}(?:\.[0-9]{0,9})?|\.[0-9]{1,9})([mun\u00b5]?s|[hm])"
# The column that holds it has 32 bits, and a year is as good as no limit.
_LONGEST_SECONDS = 365 * 24 * 3600


class WorkflowKind(StrEnum):
    MOVE = "move"
    RESTORE = "restore"
    CLONE = "clone"
    """It fills a control plane that has no data yet from a backup. Recovering an erased tenant is one too."""
    RELOCATE = "relocate"
    ROTATE_CA = "rotate-ca"
    ROTATE_SERVICE_ACCOUNT_KEY = "rotate-service-account-key"

    @property
    def rotates(self) -> bool:
        return self in (WorkflowKind.ROTATE_CA, WorkflowKind.ROTATE_SERVICE_ACCOUNT_KEY)

    @property
    def replaces_data(self) -> bool:
        return self in (WorkflowKind.RESTORE, WorkflowKind.CLONE)


class Stage(StrEnum):
    """An operation shows these values as its `stage`. A transfer starts at QUEUED."""

    QUEUED = "Queued"
    PREPARING = "Preparing"
    STOPPING = "StoppingPods"
    COPYING = "Copying"
    STARTING = "StartingPods"
    CLEANING = "CleaningUp"
    STOPPING_AGAIN = "StoppingPodsAgain"
    TAKING_BACK = "TakingBack"
    MOVING_ENDPOINT = "MovingEndpoint"
    STOPPING_OLD_PODS = "StoppingOldPods"
    ENDING_LOGIN = "EndingLogin"
    TRUSTING = "TrustingNewKey"
    SWITCHING = "SwitchingToNewKey"
    DROPPING = "DroppingOldKey"


@dataclass(frozen=True)
class TransferOptions:
    accept_client_restart: bool = False
    copy_seconds: int | None = None
    """The copy may take this long. If it is None, the workers' setting applies."""

    @classmethod
    def from_annotations(cls, annotations: Mapping[str, str]) -> Self:
        text = annotations.get(TIMEOUT_ANNOTATION, "")
        if not re.fullmatch(rf"0|\+?(?:{_SPAN}){{0,6}}", text):
            raise InvalidError.at(
                f"metadata.annotations.{TIMEOUT_ANNOTATION}", "must be a duration, such as 90s or 1h30m"
            )
        seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, text))
        return cls(annotations.get(ACCEPT_ANNOTATION) == "true", min(math.ceil(seconds), _LONGEST_SECONDS) or None)
