"""These forms offer and withdraw Kubernetes versions."""

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext, redirect
from planeyard_api.dashboard.fields import Field
from planeyard_api.dashboard.forms import Form, refusal_of
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.versions.schemas import VersionCreate

router = PageRouter("/plans/versions")

_BACK = "/plans#versions"


@router.form("/new", Role.ADMIN)
def add_version(ctx: PageContext) -> Form:
    def run(document: Document, options: WriteOptions) -> Response:
        version = ctx.services.versions.create(ctx.caller, VersionCreate.parse(document), options)
        return redirect(_BACK, f"The version {version.name} is on offer.")

    fields = [
        Field("name", "Version", hint="Such as v1.37.3.", required=True),
        Field("endOfLife", "End of life", hint="Such as 2027-10-28. Unless given, upstream's date.", folded=True),
        Field("haproxyImage", "HAProxy's image", folded=True),
        Field("kineImage", "kine's image", folded=True),
        Field("coreDnsTag", "CoreDNS's tag", folded=True),
        Field("konnectivityTag", "konnectivity's tag", folded=True),
    ]
    return Form("Offer a version", "Offer it", _BACK, run, fields, "The cluster must be able to pull its images.")


@router.form("/{name}/withdraw", Role.ADMIN)
def withdraw_version(ctx: PageContext, name: str) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        ctx.services.versions.delete(ctx.caller, name, options)

    name = ctx.services.versions.get(ctx.caller, name).name
    title, done = f"Withdraw the version {name}", f"The version {name} is withdrawn."
    return Form(
        title,
        "Withdraw",
        _BACK,
        run,
        intro="Tenants that run it keep it.",
        done=done,
        refusal=refusal_of(run),
        is_dangerous=True,
    )
