"""Shows a form, reads what has been typed, and previews, refuses or carries out its change. Nothing typed is lost."""

import hmac
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from http import HTTPStatus
from uuid import UUID

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext, redirect
from planeyard_api.dashboard.fields import Field, Kind, document_of, field_at
from planeyard_api.dashboard.forms import Form, Preview
from planeyard_api.statuses import status_of
from planeyard_core.errors import AnsweredBeforeError, PlaneyardError, StaleEtagError, WrongStateError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested, patch_between
from planeyard_core.models.requests import WriteOptions

_STALE = "Someone changed this after you opened the form. Nothing was saved. If you go on, yours replaces theirs."


@dataclass(frozen=True)
class Review:
    """What a dry run has shown."""

    digest: str
    """It stands for the values that were tried. The form sends it back, which is how an edit is noticed."""
    answer: object
    previews: Sequence[Preview]


def respond(ctx: PageContext, form: Form) -> Response:
    if not ctx.is_post and (draft_id := _draft_id(ctx)):
        ctx.posted = ctx.services.drafts.load(ctx.caller, ctx.path, draft_id)
    _bring_back_secrets(ctx, form)
    # A form that is shown again stays tied to the state in which it was opened.
    as_opened = replace(form, etag=ctx.posted.get("etag") or "none") if ctx.posted and form.etag else form
    try:
        return _submit(ctx, as_opened) if ctx.is_post else _first_page(ctx, as_opened)
    except StaleEtagError as error:
        return _show(ctx, form, StaleEtagError(error.reason, _STALE))
    except AnsweredBeforeError:
        return ctx.render("shared/secret", HTTPStatus.CONFLICT, title=form.title, secret=None, note="", back=form.back)
    except PlaneyardError as error:
        return _show(ctx, as_opened, error)


def _draft_id(ctx: PageContext) -> UUID | None:
    with suppress(ValueError):
        return UUID(ctx.parameters.get("draft", ""))
    return None


def _first_page(ctx: PageContext, form: Form) -> Response:
    """With nothing to fill in, the impact is known at once."""
    _require_possible(form)
    is_reviewed = form.shows_impact and not form.fields
    return _show(ctx, form, review=_review(ctx, form, {}, WriteOptions()) if is_reviewed else None)


def _submit(ctx: PageContext, form: Form) -> Response:
    ctx.require_csrf_token()
    _require_possible(form)
    nonce = ctx.posted.get("nonce", "")[:64]
    options = WriteOptions(
        idempotency_key=f"dashboard/{nonce}" if nonce else None,
        may_replay=not form.shows_secret,
        etags=frozenset([form.etag]) if form.etag else None,
    )
    document = document_of(form.fields, ctx.posted)
    if form.is_patch:
        shown = {one.name: ctx.posted.get(f"was.{one.name}", "") for one in form.fields}
        before = document_of([replace(one, required=False) for one in form.fields], shown)
        document = _changes(form.fields, before, document)
    is_asked = "preview" in ctx.posted and (form.preview or form.shows_impact)
    if is_asked or (form.shows_impact and ctx.posted.get("seen") != _digest(ctx, form, document)):
        return _show(ctx, form, review=_review(ctx, form, document, options))
    outcome = form.run(document, options)
    if draft_id := _draft_id(ctx):
        ctx.services.drafts.discard(ctx.caller, draft_id)
    return outcome if isinstance(outcome, Response) else redirect(form.back, form.done)


def _require_possible(form: Form) -> None:
    if form.refusal:
        raise WrongStateError("NotPossibleNow", form.refusal)


def _bring_back_secrets(ctx: PageContext, form: Form) -> None:
    """A secret input is shown empty. What it held comes back sealed, and counts unless it has been typed anew."""
    for one in form.fields:
        if one.is_secret and not ctx.posted.get(one.name) and (sealed := ctx.posted.get(f"kept.{one.name}")):
            ctx.posted[one.name] = ctx.services.drafts.open(ctx.path, sealed).get(one.name, "")


def _digest(ctx: PageContext, form: Form, document: Document) -> str:
    """The session is its key, so that nobody can guess a password from the digest in a page."""
    return hmac.new(
        ctx.session.encode(), json.dumps([form.etag, document], sort_keys=True).encode(), "sha256"
    ).hexdigest()


def _review(ctx: PageContext, form: Form, document: Document, options: WriteOptions) -> Review:
    # The digest comes first, since `run` may take values out of the document.
    digest = _digest(ctx, form, document)
    answer = form.run(document, replace(options, dry_run=True, idempotency_key=None))
    return Review(digest, answer, form.preview(answer) if form.preview else ())


def _changes(fields: Sequence[Field], shown: Document, typed: Document) -> Document:
    """An object whose last field was emptied stays, since it may have others that the form does not show."""
    holders = (one.name if one.kind == Kind.LABELS else one.name.rpartition(".")[0] for one in fields)
    kept = (nested(path, {}) for path in holders if isinstance(at_path(shown, path), dict))
    return patch_between(shown, merge({}, *kept, typed))


def _show(ctx: PageContext, form: Form, error: PlaneyardError | None = None, review: Review | None = None) -> Response:
    field_errors: dict[str, list[str]] = {one.name: [] for one in form.fields}
    form_errors = [error.message] if error and not error.errors else []
    for path, message in error.errors if error else ():
        path = path if path in field_errors else form.input_of(path)
        if owner := field_at(path, form.fields, ctx.posted):
            is_own = path == owner.name or owner.name.startswith(f"{path}.")
            field_errors[owner.name].append(message if is_own else f"{path}: {message}")
        else:
            form_errors.append(f"{path}: {message}")
    texts = {one.name: one.initial_text for one in form.fields}
    if ctx.posted:
        texts = ctx.posted | {one.name: one.echo(ctx.posted.get(one.name, "")) for one in form.fields}
    secrets = {one.name: text for one in form.fields if one.is_secret and (text := ctx.posted.get(one.name))}
    return ctx.render(
        "shared/form",
        status_of(error).http if error and ctx.is_post else HTTPStatus.OK,
        title=form.title,
        form=form,
        texts=texts,
        kept={name: ctx.services.drafts.seal(ctx.path, {name: text}) for name, text in secrets.items()},
        failed=bool(error),
        field_errors=field_errors,
        form_errors=form_errors,
        review=review,
    )
