"""Reads a list's filters. A mistake in one leaves the list empty, and is shown beside that filter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from planeyard_api.dashboard.context import PageContext, Query
from planeyard_core.errors import InvalidError
from planeyard_core.models.requests import Caller, PageQuery

T = TypeVar("T")
Item_co = TypeVar("Item_co", covariant=True)
Paged = TypeVar("Paged", bound=PageQuery)


class _Page(Protocol[Item_co]):
    @property
    def items(self) -> Sequence[Item_co]: ...

    @property
    def next_page_token(self) -> str | None: ...


@dataclass(frozen=True)
class Listing(Generic[T]):
    items: Sequence[T] = ()
    next_page_token: str | None = None
    total: int = 0


def filtered(ctx: PageContext, model: type[Query], ask: Callable[[Caller, Query], T], **fixed: object) -> T | None:
    """Returns None, and leaves the causes in `ctx.faults`, if the page's parameters are refused."""
    project = ctx.parameters.get("project") if ctx.caller.is_admin else None
    try:
        query = ctx.query(model, **fixed)
        # An empty list would read as if the customer had nothing.
        if project and not ctx.services.projects.has_existed(ctx.caller, project):
            raise InvalidError.at("project", f"there is no project '{project}'")
        return ask(ctx.caller, query)
    except InvalidError as error:
        ctx.faults |= dict(error.errors)
    if project and "project" in ctx.faults and project.isprintable():
        ctx.similar_projects = list(ctx.services.projects.suggest(ctx.caller, project))[:3]
    return None


def listing(
    ctx: PageContext,
    model: type[Paged],
    fetch: Callable[[Caller, Paged], _Page[T]],
    count: Callable[[Caller, Paged], int],
    **fixed: object,
) -> Listing[T]:
    def ask(caller: Caller, query: Paged) -> Listing[T]:
        page = fetch(caller, query)
        is_whole = not (query.page_token or page.next_page_token)
        return Listing(page.items, page.next_page_token, len(page.items) if is_whole else count(caller, query))

    return filtered(ctx, model, ask, **fixed) or Listing()
