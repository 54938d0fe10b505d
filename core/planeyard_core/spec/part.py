"""What the parts of a spec share."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from planeyard_core.models.base import Input
from planeyard_core.models.text import Annotations, Argument, Labels

Port = Annotated[int, Field(strict=True, ge=1, le=65535)]
Arguments = Annotated[list[Argument], Field(max_length=128)]


class Part(Input):
    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, data: Any) -> Any:
        """Templates and Go clients write a field that they do not set as null or as empty text."""
        if not isinstance(data, dict):
            return data
        blank = [name for name, value in data.items() if value is None or value == ""]
        if not blank:
            return data
        defaults = {field.alias: field.default for field in cls.model_fields.values()}
        dropped = {name for name in blank if name in defaults and not data[name] == defaults[name] == ""}
        return {name: value for name, value in data.items() if name not in dropped}


class AdditionalMetadata(Part):
    labels: Labels = {}
    """Added to ours. Keys of `kamaji.clastix.io`, `planeyard.io` and `deployment.kubernetes.io` are refused."""
    annotations: Annotations = {}
    """Added to ours, under the same rule."""
