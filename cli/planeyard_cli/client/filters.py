"""A list of tenants and a rollout's selector take the same options, so that one can be tried with the other."""

from collections.abc import Sequence
from dataclasses import dataclass

import click

from planeyard_cli.client.options import option_group, project_option
from planeyard_cli.client.rest import Json


@dataclass
class TenantFilters:
    project: str | None
    plan: str | None
    version: str | None
    datastore: str | None
    cluster: str | None
    region: str | None
    behind_plan: bool | None
    labels: Sequence[str]

    def fields(self) -> Json:
        """Returns all but the labels, which a query and a selector write differently. None means not given."""
        return {
            "project": self.project,
            "plan": self.plan,
            "version": self.version,
            "dataStore": self.datastore,
            "cluster": self.cluster,
            "region": self.region,
            "behindPlan": self.behind_plan,
        }

    def query(self) -> Json:
        # A false parameter would be left out, and so filter nothing.
        behind = None if self.behind_plan is None else str(self.behind_plan).lower()
        return self.fields() | {"behindPlan": behind, "labels": self.labels}


filter_options = option_group(
    "filters",
    TenantFilters,
    project_option,
    click.option("--plan", help="Only the tenants of this plan."),
    click.option("--version", help="Only those on this version, or on this minor, such as v1.36."),
    click.option("--datastore", help="Only those on this datastore."),
    click.option("--cluster", help="Only those on this management cluster."),
    click.option("--region", help="Only those in this region."),
    click.option(
        "--behind-plan/--not-behind-plan",
        default=None,
        help="Only those whose plan has changed since they took it, or has not.",
    ),
    click.option("--label", "-l", "labels", multiple=True, metavar="KEY=VALUE", help="Only those with this label."),
)
