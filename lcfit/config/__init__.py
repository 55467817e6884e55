"""Every setting and its default, and how files, `--set` and flags combine into them."""

import json
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import Field, ValidationError

from lcfit.config.average_settings import Average
from lcfit.config.base import Section
from lcfit.config.fit_settings import Clean, Fit, Normalize
from lcfit.config.forecast_settings import Forecast
from lcfit.config.input_settings import Input
from lcfit.config.pool_settings import Pool
from lcfit.config.report_settings import Report, Transitions
from lcfit.config.select_settings import Select
from lcfit.config.simulate_settings import Simulate, Validate
from lcfit.errors import InputError


class Settings(Section):
    """All settings. It remembers which were given, as only those can contradict a table's."""

    seed: Annotated[int, Field(ge=0)] = 0
    """Seed for everything random."""
    input: Input = Field(default_factory=Input)
    normalize: Normalize = Field(default_factory=Normalize)
    clean: Clean = Field(default_factory=Clean)
    fit: Fit = Field(default_factory=Fit)
    select: Select = Field(default_factory=Select)
    transitions: Transitions = Field(default_factory=Transitions)
    average: Average = Field(default_factory=Average)
    pool: Pool = Field(default_factory=Pool)
    forecast: Forecast = Field(default_factory=Forecast)
    report: Report = Field(default_factory=Report)
    simulate: Simulate = Field(default_factory=Simulate)
    # The plain name is taken by a method of pydantic's.
    validation: Validate = Field(default_factory=Validate, alias="validate")

    def flat(self, given_only: bool = False) -> dict[str, Any]:
        """The settings under dotted keys, such as `fit.model`."""
        return _flatten(self.model_dump(mode="json", by_alias=True, exclude_unset=given_only))

    def updated(self, changes: Mapping[str, Any]) -> Settings:
        """A copy with `changes` (nested, or under dotted keys) given as well."""
        return as_settings(self.flat(given_only=True) | _flatten(changes))

    def to_yaml(self) -> str:
        """The settings as YAML, each under its explanation."""
        return "\n".join(_commented(self)).strip() + "\n"


_DEFAULTS = Settings()

type SettingsLike = Settings | Mapping[str, Any] | str | Path | None
"""Settings, a mapping (nested, or with dotted keys), the path of a YAML file, or the defaults."""


def as_settings(settings: SettingsLike) -> Settings:
    """Check settings given in any accepted form."""
    if isinstance(settings, Settings):
        return settings
    if settings is None:
        return _DEFAULTS
    if isinstance(settings, str | Path):
        return load_settings(Path(settings))
    if not isinstance(settings, Mapping):
        raise InputError(f"The settings must be a mapping or a file's path, not {settings!r}.")
    nested: dict[str, Any] = {}
    for key, value in _flatten(settings).items():
        section, _, name = key.partition(".")
        if not name:
            nested[section] = value
        elif isinstance(nested.setdefault(section, {}), dict):
            nested[section][name] = value
    try:
        return Settings.model_validate(nested)
    except ValidationError as error:
        raise InputError(_explain(error)) from None


def load_settings(
    path: Path | None, assignments: Iterable[str] = (), flags: Mapping[str, Any] | None = None
) -> Settings:
    """Combine a YAML file, `section.key=value` assignments and flags; the later wins."""
    given: dict[str, Any] = {}
    if path is not None:
        try:
            content = _parse_yaml(path.read_bytes(), str(path)) or {}
        except OSError as error:
            raise InputError(f"Cannot read the settings in {path}: {error.strerror}.") from None
        if not isinstance(content, dict):
            raise InputError(f"{path} must hold sections of settings, as `lcfit config` prints.")
        given |= _flatten(content)
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write it as section.key=value.")
        given |= _flatten({key.strip(): _assigned(value.strip(), f"--set {assignment}")})
    return as_settings(given | dict(flags or {}))


_NULLS = ("", "~", "null", "Null", "NULL")


def _assigned(text: str, origin: str) -> Any:
    """What follows the = of --set: a list, a mapping or quoted text in YAML, or else as typed."""
    if text.startswith(("[", "{", "'", '"')):
        return _parse_yaml(text, origin)
    return None if text in _NULLS else text


class _Loader(yaml.SafeLoader):
    """Leaves values as text, where YAML 1.1 makes 8 of 010; settings that take numbers read them.

    Refuses a repeated key, where PyYAML would silently drop the earlier settings.
    """

    yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}  # << merges

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"{repeated[0]} is given twice.")
        for _, value in node.value:
            if isinstance(value, yaml.ScalarNode) and not value.style and value.value in _NULLS:
                value.tag = "tag:yaml.org,2002:null"
        return super().construct_mapping(node, deep)


def _parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{origin} is not valid YAML: {error}") from None


_SECTIONS = {field.alias or name for name, field in Settings.model_fields.items()} - {"seed"}


def _flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if key in _SECTIONS and isinstance(value, Mapping | None):
            flat |= {f"{key}.{name}": inner for name, inner in (value or {}).items()}
        else:
            flat[str(key)] = value
    return flat


def _explain(error: ValidationError) -> str:
    """One line for each wrong key; a key that allows several forms fails once for each."""
    problems: dict[str, list[Any]] = {}
    for problem in error.errors():
        depth = 2 if problem["loc"][0] in _SECTIONS else 1
        problems.setdefault(".".join(map(str, problem["loc"][:depth])), []).append(problem)
    lines = []
    for key, failures in problems.items():
        if failures[0]["type"] == "extra_forbidden":
            lines.append(f"Unknown setting {key}. `lcfit config` lists them all.")
            continue
        wanted = dict.fromkeys(
            failure["msg"].removeprefix("Input should be ").removeprefix("Value error, ")
            for failure in failures
        )
        value = json.dumps(failures[0]["input"], default=str, ensure_ascii=False)
        lines.append(f"Setting {key} cannot be {value}. Expected: {'; or '.join(wanted)}.")
    return "\n".join(lines)


def _commented(section: Section, indent: str = "") -> list[str]:
    lines = []
    for name, field in type(section).model_fields.items():
        value, key = getattr(section, name), field.alias or name
        if isinstance(value, Section):
            lines += ["", f"# {value.__doc__}", f"{key}:", *_commented(value, "  ")]
            continue
        lead = f"{indent}# "
        lines += textwrap.wrap(
            field.description or "", 100, initial_indent=lead, subsequent_indent=lead
        )
        entry = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=10**6)
        lines.append(f"{indent}{key}: {entry.strip()[1:-1]}")
    return lines
