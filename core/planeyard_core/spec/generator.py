"""The KubeconfigGenerator resource, which asks for a kubeconfig in a Secret beside each tenant that it selects."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from planeyard_core.models.base import Model
from planeyard_core.models.text import LabelKey, Labels, LabelValue, OneLine
from planeyard_core.spec.part import Part
from planeyard_core.spec.resource import KubeconfigKey


class Requirement(Part):
    key: LabelKey
    """The label."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """As in a label selector."""
    values: list[LabelValue] = Field([], max_length=256)
    """For `In` and `NotIn`."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        is_there = self.key in labels if "Exist" in self.operator else labels.get(self.key) in self.values
        return is_there == (self.operator in ("In", "Exists"))

    @model_validator(mode="after")
    def _values_suit_the_operator(self) -> Self:
        if bool(self.values) == ("Exist" in self.operator):
            raise ValueError("must have values with In and NotIn, and none with Exists and DoesNotExist")
        return self


class LabelSelector(Part):
    match_labels: Labels = {}
    """As in a label selector."""
    match_expressions: list[Requirement] = Field([], max_length=64)
    """As in a label selector."""

    def __bool__(self) -> bool:
        return bool(self.match_labels or self.match_expressions)

    def matches(self, labels: Mapping[str, str]) -> bool:
        has_labels = self.match_labels.items() <= labels.items()
        return has_labels and all(one.matches(labels) for one in self.match_expressions)


class NameSource(Part):
    string_value: OneLine | None = None
    """The name itself."""
    from_definition: OneLine | None = None
    """The dotted path to a text in the TenantControlPlane, such as `metadata.name`."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.string_value) == bool(self.from_definition):
            raise ValueError("must have exactly one of stringValue and fromDefinition")
        return self


class GeneratorSpec(Part):
    namespace_selector: LabelSelector = LabelSelector()
    """Unless given, every namespace."""
    tenant_control_plane_selector: LabelSelector = LabelSelector()
    """Unless given, every tenant."""
    user: NameSource
    """The user that the certificate names."""
    groups: list[NameSource] = Field([], max_length=64)
    """That user's groups."""
    control_plane_endpoint_from: KubeconfigKey = "admin.svc"
    """The key of the admin kubeconfig's Secret whose server it names."""


class GeneratorFault(Model):
    resource: str
    message: str


class GeneratorStatus(Model):
    resources: int
    available_resources: int
    errors: list[GeneratorFault] | None = None
    observed_generation: int
