"""What every section of the settings shares."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidatorFunctionWrapHandler, field_validator


class Section(BaseModel):
    """A group of settings. Each field's docstring is its comment in `lcfit config`."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @field_validator("*", mode="wrap")
    @classmethod
    def _true_is_no_number(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        value = validate(given)
        if isinstance(given, bool) and type(value) in (int, float):
            raise ValueError("a number")
        return value
