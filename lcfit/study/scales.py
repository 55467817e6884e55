"""The scale that a task is fitted on, and the way between it and the user's units."""

from dataclasses import dataclass, replace

import numpy as np

from lcfit.errors import InputError
from lcfit.numerics.ragged import LARGEST_SCORE, Array, Ragged
from lcfit.numerics.stats.steadiness import unsteadiness
from lcfit.tables.schema import Normalizing, ScaleName

# Ranks among fewer curves mostly reflect each learner's own progress, and bend it.
MIN_CURVES_TO_NORMALIZE = 10

_MOST_KNOTS = 1 << 14
_HARMLESS, _GRAVE = 0.001, 0.01  # nats a score, as from a skewness of 0.1 and of 0.35


@dataclass(frozen=True)
class Scale:
    """`knots` has raw values and their normalized scores, in two rows, by rising score."""

    name: ScaleName
    knots: Array | None = None

    @classmethod
    def normalized(cls, raw: Array, scores: Array) -> Scale:
        """From a task's scores on both scales. Of very many, a spread and the two ends are used."""
        ends = [scores.argmin(), scores.argmax()]
        some = np.append(np.arange(0, len(scores), 1 + len(scores) // _MOST_KNOTS), ends)
        levels, first = np.unique(scores[some], return_index=True)
        return cls("normalized", np.stack([raw[some[first]], levels]))

    @property
    def label(self) -> str:
        return f"{self.name} score"

    def forward(self, raw: Array) -> Array:
        """From the user's units."""
        if self.knots is None:
            return np.log(raw) if self.name == "log" else raw
        return _through(raw, *self.knots[:, np.argsort(self.knots[0])])

    def inverse(self, values: Array) -> Array:
        """To the user's units."""
        if self.knots is None:
            return np.exp(values) if self.name == "log" else values
        return _through(values, *self.knots[::-1])


def on_scale(scale: Scale, raw: Array) -> Array:
    """Raw values on the scale `raw` or `log`, if they can be fitted there."""
    if scale.name == "log" and raw.min(initial=1) <= 0:
        raise InputError(
            f"fit.scale is log, but a score is {raw.min():g}, which has no logarithm. Leave such "
            "scores out with --missing, or use another fit.scale."
        )
    if scale.name == "raw" and _too_small(raw):
        raise InputError(
            f"The scores are all within ±{1 / LARGEST_SCORE:g}, too small to fit as they are. Give "
            "them in a smaller unit."
        )
    return scale.forward(raw)


def _too_small(scores: Array) -> bool:
    """Whether a fit's `sse` would be rounded to zero in these units."""
    return bool(0 < max(scores.max(initial=0), -scores.min(initial=0)) < 1 / LARGEST_SCORE)


def automatic(raw: Ragged, scores: Ragged, method: Normalizing) -> ScaleName:
    """A task's plainest scale on which the noise is steady and even: raw, log or normalized.

    Each step away from the user's units bends the curves, so it must be clearly needed and clearly
    help. The curves that are judged are those that have `scores`.
    """
    if method == "given" or _too_small(raw.values):
        return "normalized"
    if method == "standardized":
        return "raw"
    positive, many = raw.values.min(initial=1) > 0, len(raw) >= MIN_CURVES_TO_NORMALIZE
    raw = raw.opening(scores.lengths)
    best: ScaleName = "raw"
    least = unsteadiness(raw)
    if least.loss > _HARMLESS + least.chance and positive:
        found = unsteadiness(replace(raw, values=np.log(raw.values)))
        if found.loss < least.loss / 2:
            best, least = "log", found
    # Ranks also squeeze a large change, so they must cure a grave fault, and not just ease it.
    if least.loss > _GRAVE + least.chance and many:
        found = unsteadiness(scores)
        if found.loss <= _HARMLESS + found.chance:
            best = "normalized"
    return best


def _through(values: Array, given: Array, wanted: Array) -> Array:
    """Straight between the knots, and on past them at their overall slope."""
    slope = (wanted[-1] - wanted[0]) / (given[-1] - given[0]) if len(given) > 1 else 0.0
    return np.interp(values, given, wanted) + slope * (values - np.clip(values, *given[[0, -1]]))
