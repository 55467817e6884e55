"""`fit_curve`: `fit` and `select` for one array of scores."""

from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from lcfit.config import SettingsLike
from lcfit.errors import InputError
from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import Array
from lcfit.parallel import Workers
from lcfit.stages.fit import fit
from lcfit.stages.pieces import read_pieces
from lcfit.stages.scores import Kept, open_scores
from lcfit.stages.select import CRITERIA, select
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
    table: Table
    """The pieces table, as `select` gives it."""
    fits: Table
    """The best fit with each number of pieces, as `fit` gives it."""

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
            line = f"  {piece.start}-{piece.end}: {piece.start_level:.4g} to {piece.end_level:.4g}"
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
    if not present.any():
        raise InputError("There are no scores to fit.")

    read, settings = open_scores(pa.table({"trial": order, "score": values}), settings)
    workers = Workers(1)
    fits = fit(read, settings, workers)
    if not len(fits):
        reason = fits.side("skipped").to_arrow()["reason"][0]
        raise InputError(f"The curve cannot be fitted: it has {reason}.")
    table = select(read, fits, settings, workers)

    kept, rows = Kept(read, settings), table.to_arrow().to_pylist()
    fitted = np.full(len(values), np.nan)
    fitted[present] = predictions(read_pieces(table, kept), kept.series())
    return CurveFit(
        pieces=tuple(Piece(*(row[field.name] for field in fields(Piece))) for row in rows),
        p_value=rows[0]["p_value"],
        noise_sigma=rows[0]["noise_sigma"],
        criterion=rows[0]["criterion"],
        counts={name: rows[0][f"n_pieces_{name}"] for name in CRITERIA},
        fitted=fitted,
        residuals=values - fitted,
        table=table,
        fits=fits,
    )


def _numbers(given: ArrayLike, name: str) -> Array:
    try:
        values = np.ma.filled(np.ma.asarray(given, np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be an array of numbers: {error}.") from None
    if values.ndim != 1:
        raise InputError(
            f"The {name} must be one curve's, in one dimension, not of shape {values.shape}. "
            "For several curves, give a table to lcfit.fit and lcfit.select."
        )
    return values
