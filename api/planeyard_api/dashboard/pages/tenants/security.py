"""These forms set up a tenant's sign-on and auditing, and rotate its certificates and keys."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from planeyard_api.dashboard.common_fields import choices_of
from planeyard_api.dashboard.context import PageContext
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_api.dashboard.forms import Form
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.dashboard.tenant_forms import Target
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, nested
from planeyard_core.models.requests import Role, WriteOptions
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.rotations.schemas import Rotation
from planeyard_core.tenants.schemas import Action, Tenant

router = PageRouter("/tenants/{tenant_id:uuid}")
_TARGETS = {
    "certificates": "Its certificates, from the same CAs",
    "ca": "Its CAs, in two phases",
    "serviceAccountKey": "Its service-account key, in two phases",
}
_PEM = "In PEM. Empty for a certificate of a public CA."


@router.form("/sign-on", Role.MEMBER)
def sign_on(ctx: PageContext, tenant_id: UUID) -> Form:
    fields = (
        ("issuerUrl", "Issuer", Kind.TEXT, "Such as https://login.example.com. It must equal the tokens' iss."),
        ("audiences", "Audiences", Kind.LINES, "One on each line. Usually the client id."),
        ("adminGroups", "Groups that are admins", Kind.LINES, "One on each line, as the issuer names them."),
        ("usernameClaim", "Claim with the user's name", Kind.TEXT, "Unless given, sub."),
        ("groupsClaim", "Claim with the groups", Kind.TEXT, "Unless given, groups."),
        ("caBundle", "The issuer's CAs", Kind.MULTILINE, _PEM),
    )
    intro = "Users and groups get the prefix oidc: in the tenant. Empty every field to follow the plan."
    return _part_form(ctx, tenant_id, "Sign-on", intro, MemberField.OIDC, fields)


@router.form("/auditing", Role.MEMBER)
def auditing(ctx: PageContext, tenant_id: UUID) -> Form:
    fields = (
        ("level", "Level", Kind.CHOICE, "Secrets and tokens are never logged with their content."),
        ("webhook.url", "Also send the events to", Kind.TEXT, "An https URL. Only this outlasts the pods."),
        ("webhook.caBundle", "The webhook's CAs", Kind.MULTILINE, _PEM),
    )
    intro = "A change replaces its pods, and their logs go with them."
    return _part_form(ctx, tenant_id, "Auditing", intro, MemberField.AUDIT, fields)


def _part_form(
    ctx: PageContext, tenant_id: UUID, noun: str, intro: str, part: str, fields: Sequence[tuple[str, str, Kind, str]]
) -> Form:
    """Edits one part of the tenant's own spec, which is replaced whole by what the form has."""

    def run(document: Document, options: WriteOptions) -> Tenant:
        return target.patch_in_turn([nested(part, None), document], options)

    target = Target(ctx, tenant_id)
    own = {"spec": target.tenant.spec.document()}
    levels = choices_of(["None", "Metadata", "Request", "RequestResponse"], "Follow the plan")
    inputs = [
        Field(
            f"{part}.{name}", label, kind, at_path(own, f"{part}.{name}"), hint, levels if kind == Kind.CHOICE else {}
        )
        for name, label, kind, hint in fields
    ]
    return target.editor(Action.EDIT_SPEC, noun, intro, run, *inputs)


@router.form("/rotate", Role.MEMBER)
def rotate(ctx: PageContext, tenant_id: UUID) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        phase = {} if document.get("target", "certificates") == "certificates" else {"phase": "start"}
        return ctx.services.maintenance.rotate(ctx.caller, tenant_id, Rotation.parse(document | phase), options)

    hint = "With two phases, this is the first: the old key stays trusted until you complete the rotation."
    target = Target(ctx, tenant_id)
    started = [one.target for one in target.tenant.status.rotations if one.state != "starting"]
    choices = {name: label for name, label in _TARGETS.items() if name not in started}
    what = Field("target", "What to replace", Kind.CHOICE, hint=hint, choices=choices)
    return target.form(Action.ROTATE, "Rotate", "Its pods are replaced. Kubeconfigs and nodes keep working.", run, what)


@router.form("/rotations/{target}/complete", Role.MEMBER)
def complete_rotation(ctx: PageContext, tenant_id: UUID, target: str) -> Form:
    def run(document: Document, options: WriteOptions) -> Tenant:
        request = Rotation.parse(document | {"target": target, "phase": "complete"})
        return ctx.services.maintenance.rotate(ctx.caller, tenant_id, request, options)

    ending = "Kubeconfigs and certificates from the old CA" if target == "ca" else "Tokens signed with the old key"
    force = Field("force", "Go ahead even if nodes still depend on the old one", Kind.CHECK)
    verb = f"Complete the rotation of the {'CA' if target == 'ca' else 'service-account key'} of"
    form = Target(ctx, tenant_id).form(Action.ROTATE, verb, f"{ending} stop working for good.", run, force)
    return replace(form, button="Complete", is_dangerous=True)
