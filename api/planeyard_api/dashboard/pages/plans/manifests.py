"""These forms add, edit and remove the manifests of a plan."""

from uuid import UUID

from planeyard_api.dashboard.context import PageContext
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form
from planeyard_api.dashboard.pages.plans.settings import card_of, patch_plan, read_plan
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.errors import AlreadyExistsError, NotFoundError
from planeyard_core.models.base import Document
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.plans.schemas import Plan

router = PageRouter("/plans/{plan_id:uuid}/manifests")


@router.form("/new", Role.ADMIN)
def add_manifest(ctx: PageContext, plan_id: UUID) -> Form:
    return _manifest_form(ctx, read_plan(ctx, plan_id), None)


@router.form("/{name}/edit", Role.ADMIN)
def edit_manifest(ctx: PageContext, plan_id: UUID, name: str) -> Form:
    return _manifest_form(ctx, _plan_with(ctx, plan_id, name), name)


@router.form("/{name}/remove", Role.ADMIN)
def remove_manifest(ctx: PageContext, plan_id: UUID, name: str) -> Form:
    def run(_: Document, options: WriteOptions) -> None:
        patch_plan(ctx, plan_id, {"manifests": {name: None}}, options)

    plan, intro = _plan_with(ctx, plan_id, name), "A refresh of a tenant then prunes its objects."
    title, done = f"Remove the manifest {name} from the plan {plan.name}", f"The manifest {name} is removed."
    return Form(title, "Remove", card_of(plan), run, intro=intro, done=done, is_dangerous=True)


def _plan_with(ctx: PageContext, plan_id: UUID, manifest: str) -> Plan:
    if manifest not in (plan := read_plan(ctx, plan_id)).manifests:
        raise NotFoundError("ManifestNotFound", f"The plan {plan.name} has no such manifest.")
    return plan


def _manifest_form(ctx: PageContext, plan: Plan, name: str | None) -> Form:
    def run(document: Document, options: WriteOptions) -> None:
        if (chosen := name or document.pop("name")) in plan.manifests and name is None:
            raise AlreadyExistsError.about("name", "NameTaken", "is that of another manifest of the plan")
        patch_plan(ctx, plan.id, {"manifests": {chosen: document}}, options)

    def input_of(path: str) -> str:
        own = f"manifests.{name or ctx.posted.get('name', '').strip()}"
        return "name" if path == own and not name else path.removeprefix(f"{own}.")

    present = plan.manifests.get(name or "")
    modes = {"heal": "Put back what is changed or deleted", "once": "Install it once, and leave it to the owner"}
    hint = "Kubernetes objects in YAML. Text in them can hold values such as ${planeyard.podCidr}."
    fields = [
        *([] if name else [Field("name", "Name", required=True)]),
        Field("mode", "Mode", Kind.CHOICE, present and present.mode, choices=modes),
        Field("content", "Objects", Kind.MULTILINE, present and present.content, hint, required=True),
    ]
    intro = "New tenants get it at once, and the others with a refresh or a rollout. Their admins can read it."
    title = f"{f'The manifest {name}' if name else 'A new manifest'} of the plan {plan.name}"
    done = f"The manifest is saved in the plan {plan.name}."
    return Form(title, "Save", card_of(plan), run, fields, intro, done, etag=plan.etag, input_of=input_of)
