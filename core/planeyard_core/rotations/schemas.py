"""A rotation as callers ask for it and read it."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import ConfigDict, StrictBool

from planeyard_core.errors import InvalidError
from planeyard_core.models.base import Input, Model
from planeyard_core.pki.identity import KeyTarget

MOST_LISTED_NODES = 100


class Rotation(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"target": "ca", "phase": "start"}]})

    target: Literal["certificates", "ca", "serviceAccountKey"] = "certificates"
    """`certificates` renews those of the control plane from the same CAs. The front-proxy CA goes with `ca`."""
    phase: Literal["start", "complete"] | None = None
    """Required for `ca` and `serviceAccountKey`. After `start` both keys are trusted, and `complete` ends the old."""
    force: StrictBool = False
    """Complete even if nodes still depend on the old key."""

    def key_target(self) -> KeyTarget | None:
        """Returns None for a renewal of the certificates. It raises if the fields do not go together."""
        target = None if self.target == "certificates" else KeyTarget(self.target)
        if target and not self.phase:
            raise InvalidError.at("phase", f"is required for the target {target}; give start, and later complete")
        if self.phase and not target:
            raise InvalidError.at("target", "must be ca or serviceAccountKey if there is a phase")
        if self.force and self.phase != "complete":
            raise InvalidError.at("force", "is only for the phase complete")
        return target


class DependentGrant(Model):
    id: UUID
    name: str | None


class KeyRotation(Model):
    """A rotation that has been started and not completed."""

    target: KeyTarget
    state: Literal["starting", "started", "completing"]
    """If it stays `starting` or `completing` after its operation has ended, ask for that phase again."""
    started_at: datetime
    node_count: int | None
    """How many nodes still depend on the old key. Null until a worker has been able to look."""
    nodes: list[str]
    """The first 100 of them."""
    credentials: list[DependentGrant]
    """The active ones that are from the old CA. Completing revokes them."""
    join_tokens: list[DependentGrant]
    """The same for join tokens, whose commands name the old CA."""
