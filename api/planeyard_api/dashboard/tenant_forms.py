"""Reads the tenant that a form acts on, and describes what all such forms have in common."""

from dataclasses import replace
from uuid import UUID

from planeyard_api.dashboard.context import PageContext
from planeyard_api.dashboard.fields import Field
from planeyard_api.dashboard.forms import Form, Preview, Run
from planeyard_core.models.base import Document
from planeyard_core.models.requests import WriteOptions
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.plans.schemas import Plan
from planeyard_core.tenants.schemas import Action, Tenant, TenantPatch


class Target:
    def __init__(self, ctx: PageContext, tenant_id: UUID) -> None:
        self._ctx = ctx
        self.tenant = ctx.tenant(tenant_id)
        self.state = ctx.services.maintenance.state(ctx.caller, tenant_id)

    def plan(self) -> Plan:
        return self._ctx.services.plans.get(self._ctx.caller, self.tenant.plan)

    def settable(self) -> list[str]:
        return list(MemberField) if self._ctx.caller.is_admin else self.plan().member_fields

    def patch(self, document: Document, options: WriteOptions) -> Tenant:
        return self.patch_in_turn([document], options)

    def patch_in_turn(self, documents: list[Document], options: WriteOptions) -> Tenant:
        patches = [TenantPatch.parse(document) for document in documents]
        return self._ctx.services.tenants.update(self._ctx.caller, self.tenant.id, patches, options)

    def effect(self, after: Tenant) -> Preview:
        return Preview.between("What runs", self.tenant.effective_spec.document(), after.effective_spec.document())

    def form(self, action: Action, verb: str, intro: str, run: Run, *fields: Field) -> Form:
        return tenant_form(self.tenant, verb, intro, run, *fields, refusal=self.state.refusals.get(action, ""))

    def editor(self, action: Action, noun: str, intro: str, run: Run, *fields: Field) -> Form:
        """Describes a form that shows settings as they are, and so must notice if they change meanwhile."""
        form, done = (
            self.form(action, f"{noun} of", intro, run, *fields),
            f"Saved: the {noun.lower()} of {self.tenant.name}.",
        )
        return replace(form, button="Apply", done=done, etag=self.tenant.etag)


def tenant_form(tenant: Tenant, verb: str, intro: str, run: Run, *fields: Field, refusal: str = "") -> Form:
    """It leads back to the tenant's page, which shows the operation's stages."""
    return Form(
        f"{verb} {tenant.name}",
        verb,
        f"/tenants/{tenant.id}",
        run,
        fields,
        intro,
        done=f"Accepted: {verb[0].lower() + verb[1:]} {tenant.name}.",
        subject=about(tenant),
        refusal=refusal,
        shows_impact=True,
    )


def about(tenant: Tenant) -> str:
    reference = f", with the external id {tenant.external_id}" if tenant.external_id else ""
    return f"The tenant {tenant.name} of the project {tenant.project}{reference}."
