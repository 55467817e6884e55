"""What every section of the settings shares."""

from contextlib import suppress
from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)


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
    def _text_or_number(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        """Text is read as a number only where it is no good as text. True is no number."""
        try:
            value = validate(given)
        except ValidationError:
            value = validate(_as_numbers(given))
        if isinstance(given, bool) and type(value) in (int, float):
            raise ValueError("a number")
        return value


def _as_numbers(given: Any) -> Any:
    if isinstance(given, list):
        return [_as_numbers(member) for member in given]
    for kind in (int, float) if isinstance(given, str) else ():
        with suppress(ValueError):
            return kind(given)
    return given
