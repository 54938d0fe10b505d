"""These pages show rollouts, and steer one that has not ended."""

from dataclasses import replace
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext, redirect
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.formatting import moment, purpose, selection
from planeyard_api.dashboard.forms import Form, Run
from planeyard_api.dashboard.listing import Listing, filtered, listing
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.operations.schemas import WaitQuery
from planeyard_core.rollouts.schemas import (
    Resumption,
    Rollout,
    RolloutPatch,
    RolloutQuery,
    RolloutState,
    RolloutTenantQuery,
)

router = PageRouter("/rollouts")


@router.page("", Role.ADMIN, menu="Rollouts")
def rollouts(ctx: PageContext) -> Response:
    page = listing(ctx, RolloutQuery, ctx.services.rollouts.list, ctx.services.rollouts.count)
    return ctx.render("rollouts/list", title="Rollouts", page=page, states=list(RolloutState))


@router.page("/{rollout_id:uuid}", Role.ADMIN)
def show(ctx: PageContext, rollout_id: UUID) -> Response:
    rollout = _read(ctx, rollout_id)
    page = filtered(
        ctx, RolloutTenantQuery, lambda caller, query: ctx.services.rollouts.tenants(caller, rollout_id, query)
    )
    return ctx.render("rollouts/detail", title=purpose(rollout), rollout=rollout, page=page or Listing[object]())


@router.page("/{rollout_id:uuid}/pause", Role.ADMIN, "POST")
def pause(ctx: PageContext, rollout_id: UUID) -> Response:
    """It asks for no confirmation, since whoever pauses a rollout is in a hurry, and can resume it."""
    ctx.services.rollouts.pause(ctx.caller, rollout_id, WriteOptions())
    return redirect(f"/rollouts/{rollout_id}", "The rollout is paused.")


@router.form("/{rollout_id:uuid}/resume", Role.ADMIN)
def resume(ctx: PageContext, rollout_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Rollout:
        return ctx.services.rollouts.resume(ctx.caller, rollout_id, Resumption.parse(document), options)

    rollout = _read(ctx, rollout_id)
    choices = {"false": "Try them again first", "true": "Go on without them"}
    label = f"The tenants that failed ({rollout.counts.failed:,})"
    fields = [Field("skipFailed", label, Kind.YES_OR_NO, choices=choices)] if rollout.counts.failed else []
    form = _form(rollout, "Resume", "Resume", run, rollout.message, "The rollout is resumed.", *fields)
    # With the etag, a rollout that has gone on and paused itself again is not resumed unseen.
    return replace(form, shows_impact=True, etag=rollout.etag)


@router.form("/{rollout_id:uuid}/cancel", Role.ADMIN)
def cancel(ctx: PageContext, rollout_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.rollouts.cancel(ctx.caller, rollout_id, options)

    rollout = _read(ctx, rollout_id)
    intro = (
        f"{rollout.counts.waiting:,} waiting tenant(s) are skipped. Changes that have begun go on, and none is undone."
    )
    if rollout.change.moves_tenants:
        intro += " What a drain has cordoned stays cordoned."
    form = _form(rollout, "Cancel", "Cancel the rollout", run, intro, "The rollout is cancelled.")
    return replace(form, is_dangerous=True)


@router.form("/{rollout_id:uuid}/urgent", Role.ADMIN)
def mark_urgent(ctx: PageContext, rollout_id: UUID) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.rollouts.update(ctx.caller, rollout_id, RolloutPatch.parse({"urgent": True}), options)

    rollout = _read(ctx, rollout_id)
    intro = f"{rollout.counts.waiting:,} waiting tenant(s) are changed in turn, whatever their maintenance windows."
    return _form(rollout, "Mark urgent", "Mark it urgent", run, intro, "The rollout is marked urgent.")


@router.form("/{rollout_id:uuid}/limits", Role.ADMIN)
def limits(ctx: PageContext, rollout_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        ctx.services.rollouts.update(ctx.caller, rollout_id, RolloutPatch.parse(document), options)

    rollout = _read(ctx, rollout_id)
    fields = [
        Field("maxFailures", "Most failures", Kind.NUMBER, rollout.max_failures, "One more pauses it.", required=True),
        Field("maxParallel", "Most tenants at once", Kind.NUMBER, rollout.max_parallel, required=True),
    ]
    return replace(_form(rollout, "Limits", "Save", run, "", "The limits are saved.", *fields), is_patch=True)


def _form(rollout: Rollout, verb: str, button: str, run: Run, intro: str, done: str, *fields: Field) -> Form:
    subject = f"The rollout that was started on {moment(rollout.created_at)}, for {selection(rollout.selector)}."
    form = Form(f"{verb}: {purpose(rollout)}", button, f"/rollouts/{rollout.id}", run, fields, intro, done, subject)
    return form if rollout.state.is_open else replace(form, refusal=f"The rollout is {rollout.state}.")


def _read(ctx: PageContext, rollout_id: UUID) -> Rollout:
    return ctx.run_async(ctx.services.rollouts.get(ctx.caller, rollout_id, WaitQuery()))
