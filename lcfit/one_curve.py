"""`fit_curve`: `fit` and `select` for one array of scores."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from lcfit.config import Settings, SettingsLike, as_settings
from lcfit.errors import InputError
from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import LARGEST_SCORE, Array, Ragged
from lcfit.parallel import Workers
from lcfit.reading import MAX_CURVE_LENGTH, read_scores
from lcfit.reading.ordering import uneven
from lcfit.stages.fit import fit
from lcfit.stages.select import select
from lcfit.study.clock import time_unit, times_from
from lcfit.study.core import Practice, analyse, given_sigmas
from lcfit.study.pieces import end_trials, piece_columns, trial_bounds
from lcfit.study.scales import Scale, on_scale
from lcfit.study.scores import check_time, own_scale, unfitted
from lcfit.tables.schema import ONLY_TASK
from lcfit.tables.table import Table


@dataclass(frozen=True)
class Piece:
    """f(t) = u - a exp(-r t) (t + d)^c, with t = 1 at `start`: a row of the pieces table.

    Positions count the scores that are not missing, from 1, and ranges include both ends.
    """

    start: int
    end: int
    start_low: int | None
    start_high: int | None
    first_trial: float
    last_trial: float
    u: float
    a: float
    c: float
    d: float
    r: float
    sse: float
    start_level: float
    end_level: float
    asymptote_identified: bool
    trial_low: float | None
    trial_high: float | None
    start_raw: float
    end_raw: float


@dataclass(frozen=True, eq=False, repr=False)
class CurveFit:
    """One curve's chosen fit. `pyarrow.table`, polars and DuckDB take it as its pieces table."""

    pieces: tuple[Piece, ...]
    p_value: float
    """Of one smooth piece against more, by the calibrated test."""
    noise_sigma: float
    criterion: str
    counts: dict[str, int]
    """The number of pieces by each criterion."""
    fitted: Array
    """The fit's value at each score given; NaN where the score is missing."""
    residuals: Array
    _scores: Callable[[], Table]
    _settings: Settings

    @cached_property
    def fits(self) -> Table:
        """The best fit with each number of pieces, as `fit` gives it."""
        return fit(self._scores(), self._settings, Workers(1))

    @cached_property
    def table(self) -> Table:
        """The pieces table, as `select` gives it."""
        return select(self._scores(), self.fits, self._settings, Workers(1))

    @property
    def n_pieces(self) -> int:
        return len(self.pieces)

    @property
    def transitions(self) -> list[int]:
        """The position, from 1, of the first score of each piece after the first."""
        return [piece.start for piece in self.pieces[1:]]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        count = "1 piece" if self.n_pieces == 1 else f"{self.n_pieces} pieces"
        lines = [f"{count} ({self.criterion}), p = {self.p_value:.2g}, σ = {self.noise_sigma:.3g}"]
        for piece in self.pieces:
            line = f"  {piece.start}-{piece.end}: {piece.start_raw:.4g} to {piece.end_raw:.4g}"
            if piece.start_low is not None:
                line += f" (95% interval of its start: {piece.start_low}-{piece.start_high})"
            lines.append(line)
        return "\n".join(lines)


def fit_curve(
    scores: ArrayLike, settings: SettingsLike = None, *, trials: ArrayLike | None = None
) -> CurveFit:
    """Fit one learner's scores as they are, with no normalizing or cleaning, and choose the pieces.

    NaN, None or a masked value is a missing score. `trials` numbers the scores; by default they
    are 1, 2, 3... in the order given.
    """
    values = _numbers(scores, "scores")
    order = np.arange(1, len(values) + 1) if trials is None else _numbers(trials, "trials")
    if len(order) != len(values):
        raise InputError(f"There are {len(values)} scores but {len(order)} trials.")
    if not np.all(np.diff(order, prepend=-np.inf) > 0):
        raise InputError("The trials must increase, with none missing or repeated.")
    present = ~np.isnan(values)
    settings, kept = as_settings(settings), order[present]
    offsets = np.array([0, len(kept)])
    _check(values[present], order, settings)

    scale, numbers = Scale(own_scale(settings)), Ragged(kept, offsets)
    unit = time_unit(numbers) if settings.fit.time == "trial" else 1.0
    times = times_from(numbers, unit) if settings.fit.time == "trial" else None
    series = Ragged(on_scale(scale, values[present]), offsets, times)
    practice = Practice(series, np.ones(1, int), given_sigmas(settings.select, [ONLY_TASK]))
    selection = analyse(practice, settings, Workers(1))
    choice = selection.choice
    columns = piece_columns(
        choice.pieces, end_trials(choice.pieces, kept, offsets), settings.fit, unit
    )
    columns |= {f"{end}_raw": scale.inverse(columns[f"{end}_level"]) for end in ("start", "end")}
    rows = {name: column.tolist() for name, column in columns.items()}
    low, high = choice.bounds.T + 1
    bounds = {"start_low": low, "start_high": high}
    for name, own in (bounds | trial_bounds(choice.pieces, choice.bounds, kept, offsets)).items():
        rows[name] = [None, *own[1:].tolist()]
    fitted = np.full(len(values), np.nan)
    fitted[present] = scale.inverse(predictions(choice.pieces, series))
    data = {"trial": order.copy(), "score": values.copy()}
    return CurveFit(
        pieces=tuple(map(Piece, *(rows[field.name] for field in fields(Piece)), strict=True)),
        p_value=float(choice.p_values[0]),
        noise_sigma=float(selection.sigmas[0]),
        criterion=settings.select.criterion,
        counts={name: int(counts[0]) for name, counts in choice.counts.items()},
        fitted=fitted,
        residuals=values - fitted,
        _scores=cache(lambda: read_scores(pa.table(data), settings)),
        _settings=settings,
    )


def _check(scores: Array, trials: Array, settings: Settings) -> None:
    """Refuse what `fit` would."""
    if not len(scores):
        raise InputError("There are no scores to fit.")
    if not (np.all(np.abs(scores) <= LARGEST_SCORE) and np.isfinite(trials).all()):
        raise InputError(f"Scores and trials must be finite, and scores within ±{LARGEST_SCORE:g}.")
    if len(scores) > MAX_CURVE_LENGTH:
        raise InputError(
            f"There are {len(scores):,} scores, and the limit is {MAX_CURVE_LENGTH:,}."
        )
    for reason, applies in unfitted(np.array([len(scores)]), settings).items():
        if applies[0]:
            raise InputError(f"The curve cannot be fitted: it has {reason}.")
    check_time(bool(uneven(trials, np.array([0, len(trials)]))[0]), settings)


def _numbers(given: ArrayLike, name: str) -> Array:
    try:
        kind = np.asarray(given).dtype
        if kind.kind in "cmM":  # numpy would drop an imaginary part, or a unit of time
            raise TypeError(f"they are {kind}")
        values = np.ma.filled(np.ma.asarray(given, np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be an array of numbers: {error}.") from None
    if values.ndim != 1:
        raise InputError(
            f"The {name} must be one curve's, in one dimension, not of shape {values.shape}. "
            "For several curves, give a table to lcfit.fit and lcfit.select."
        )
    return values
