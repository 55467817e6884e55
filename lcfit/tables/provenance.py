"""What a table was made from and with, and the checks that tables belong together."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lcfit import __version__
from lcfit.config import Settings, SettingsLike, as_settings
from lcfit.errors import InputError
from lcfit.tables.schema import FORMAT_VERSION, Facts

METADATA_KEY = b"lcfit"

# The settings that shape each kind of table, beyond those that shaped its inputs: whole sections
# or single keys. `input.better` counts only where a direction is used.
_SHAPED_BY = {
    "scores": ("input",),
    "normalized": ("input.better", "normalize"),
    "clean": ("clean",),
    "fits": ("fit",),
    "pieces": ("seed", "select"),
    "transitions": ("seed", "input.better", "transitions"),
    "averages": ("seed", "input.better", "average"),
    "forecasts": ("seed", "input.better", "forecast"),
    "pooled": ("seed", "input.better", "pool"),
    "report": ("seed", "input.better", "report"),
    "simulated": ("seed", "simulate", "fit.model", "fit.min_window"),
    "validation": ("seed", "simulate", "validate", "normalize", "clean", "fit", "select"),
}


@dataclass(frozen=True)
class Provenance:
    """A table's metadata.

    `kind` is `fits`, say, or `fits.skipped` for a table beside it. `settings` has every effective
    setting under a dotted key, and `shaped_by` names those that this table or its inputs depend
    on. `lineage` and `facts` map the kind of this table, and of each one behind it, to its
    fingerprint and to what its stage found. `digest` is of the rows, once they are written or
    exported: the fingerprint holds only for those.
    """

    kind: str
    fingerprint: str
    settings: dict[str, Any]
    shaped_by: list[str]
    lineage: dict[str, str]
    facts: Facts = field(default_factory=Facts)
    sides: list[str] = field(default_factory=list)
    rows: int = 0
    digest: str = ""
    lcfit_version: str = __version__
    format_version: int = FORMAT_VERSION

    @classmethod
    def derive(
        cls, kind: str, settings: Settings, inputs: Sequence[Provenance] = (), content: str = ""
    ) -> Provenance:
        """For a table yet to be made. `content` is a digest of any input that is not a table."""
        effective = settings.flat()
        own = [
            key
            for key in effective
            if key in _SHAPED_BY[kind]
            or (key.partition(".")[0] in _SHAPED_BY[kind] and key != "input.better")
        ]
        # Only settings that differ from the defaults count, and a user's file has no version: it
        # keeps its fingerprint when a later release adds a setting.
        defaults = Settings().flat()
        recipe = [
            kind,
            __version__ if kind != "scores" else "",
            {key: effective[key] for key in own if effective[key] != defaults[key]},
            sorted(source.fingerprint for source in inputs),
            content,
        ]
        fingerprint = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:32]
        shaped_by = set(own)
        lineage: dict[str, str] = {}
        facts: Facts = {}
        for source in inputs:
            shaped_by.update(source.shaped_by)
            lineage |= source.lineage
            facts |= source.facts
        lineage[kind] = fingerprint
        return cls(kind, fingerprint, effective, sorted(shaped_by), lineage, facts)

    def with_facts(self, facts: Facts) -> Provenance:
        """A copy that records what this table's stage found."""
        return replace(self, facts=self.facts | facts)

    def as_read(self) -> Provenance:
        """That of the scores behind this table."""
        fingerprint = self.lineage["scores"]
        shaped_by = [key for key in self.shaped_by if key.startswith("input.")]
        lineage, facts = {"scores": fingerprint}, Facts(scores=self.facts["scores"])
        return Provenance("scores", fingerprint, self.settings, shaped_by, lineage, facts)

    def to_metadata(self) -> dict[bytes, bytes]:
        return {METADATA_KEY: json.dumps(vars(self), allow_nan=False).encode()}

    @classmethod
    def from_metadata(cls, metadata: Mapping[bytes, bytes] | None, name: str) -> Provenance | None:
        """The provenance in the metadata of the table called `name`; None if it is not lcfit's."""
        if not metadata or METADATA_KEY not in metadata:
            return None
        try:
            stored = json.loads(metadata[METADATA_KEY])
            if stored["format_version"] <= FORMAT_VERSION:
                return cls(**stored)
        except ValueError, KeyError, TypeError:
            raise InputError(f"The lcfit metadata of {name} is damaged. Make it again.") from None
        raise InputError(
            f"{name} has table format {stored['format_version']}, newer than this lcfit "
            f"({__version__}) reads. Upgrade lcfit, or make the table again with this one."
        )


def inherit(settings: SettingsLike, made: Iterable[tuple[str, Provenance]]) -> Settings:
    """The given settings, plus those that shaped the named input tables. Refuses a contradiction.

    The seed passes on too, but each stage may have its own.
    """
    given = as_settings(settings).flat(given_only=True)
    inherited: dict[str, Any] = {}
    for name, provenance in made:
        for key in provenance.shaped_by:
            used = inherited[key] = provenance.settings[key]
            if key != "seed" and given.get(key, used) not in (used, _UNSET.get(key, used)):
                raise InputError(
                    f"{key} is set to {json.dumps(given[key])}, but {name} was made with "
                    f"{json.dumps(used)}. Leave the setting out, or make that table again with it."
                )
    seed = {"seed": given["seed"]} if "seed" in given else {}
    return as_settings(given | inherited | seed)


# A settings file that spells out "no column named" does not contradict a flag used earlier.
_UNSET = {key: value for key, value in Settings().flat().items() if key.startswith("input.")}


def check_related(made: Sequence[tuple[str, Provenance]], ignore: Iterable[str] = ()) -> None:
    """Refuse named tables that disagree about any table behind them, bar the kinds in `ignore`."""
    seen: dict[str, tuple[str, str]] = {}
    for name, provenance in made:
        for kind, fingerprint in provenance.lineage.items():
            other, expected = seen.setdefault(kind, (name, fingerprint))
            if fingerprint != expected and kind not in ignore:
                what = "input files, or the flags that read them" if kind == "scores" else kind
                raise InputError(
                    f"{other} and {name} come from different runs (they differ in their {what}). "
                    "Make the later table again from the earlier one."
                )
