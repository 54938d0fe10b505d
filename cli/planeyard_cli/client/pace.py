"""Rollouts and drains share the options that say how fast they go. What is not given is left to the server."""

from dataclasses import dataclass

import click

from planeyard_cli.client.options import option_group
from planeyard_cli.client.rest import Json


@dataclass
class Limits:
    """This is the part of a pace that can be changed while the rollout runs."""

    max_failures: int | None
    max_parallel: int | None
    urgent: bool | None

    def fields(self) -> Json:
        return {"maxFailures": self.max_failures, "maxParallel": self.max_parallel, "urgent": self.urgent}


@dataclass
class Pace(Limits):
    waves: str | None
    soak: int | None

    def fields(self) -> Json:
        waves = None if self.waves is None else self.waves.split(",")
        return super().fields() | {"waves": waves, "soakSeconds": self.soak}


_LIMITS = (
    click.option("--max-failures", type=int, metavar="N", help="Pause when more tenants than this have failed."),
    click.option("--max-parallel", type=int, metavar="N", help="Change or watch no more tenants than this at once."),
    click.option("--urgent/--not-urgent", default=None, help="An urgent one waits for no maintenance window."),
)
limit_options = option_group("limits", Limits, *_LIMITS)
pace_options = option_group(
    "pace",
    Pace,
    click.option(
        "--waves", metavar="SIZES", help="Such as 1,10%,25%. The first is the canary, and the last is repeated."
    ),
    click.option("--soak", type=int, metavar="SECONDS", help="How long a tenant must be healthy after its change."),
    *_LIMITS,
)
