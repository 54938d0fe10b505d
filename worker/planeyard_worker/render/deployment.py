"""Renders the Deployment around a pod template, and its disruption budget."""

from planeyard_core.models.base import Document
from planeyard_worker.render.blueprint import Blueprint


def render_deployment(blueprint: Blueprint, template: Document) -> Document:
    deployment = blueprint.spec.control_plane.deployment
    strategy = {"type": "Recreate"} if blueprint.storage.capabilities.is_single_pod else deployment.strategy or {}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": blueprint.metadata("deployment", extra=deployment.additional_metadata),
        "spec": {
            "replicas": blueprint.replicas,
            "revisionHistoryLimit": 2,
            "selector": {"matchLabels": blueprint.selector},
            "strategy": _strategy(strategy),
            "template": template,
        },
    }


def render_disruption_budget(blueprint: Blueprint) -> Document | None:
    """A lone pod gets none: it would either block every drain or mean nothing."""
    if blueprint.replicas < 2:
        return None
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": blueprint.metadata("disruption-budget"),
        "spec": {
            "selector": {"matchLabels": blueprint.selector},
            "maxUnavailable": 1,
            "unhealthyPodEvictionPolicy": "AlwaysAllow",
        },
    }


def _strategy(given: Document) -> Document:
    if given.get("type") == "Recreate":
        return {"type": "Recreate"}
    # maxSurge and maxUnavailable are always written: a default would stay, and block a change to Recreate.
    rolling = {"maxSurge": "100%"} | given.get("rollingUpdate", {})
    rolling.setdefault("maxUnavailable", 1 if rolling["maxSurge"] in (0, "0%") else 0)
    return {"type": "RollingUpdate", "rollingUpdate": rolling}
