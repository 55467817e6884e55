"""A study's curves with their chosen pieces, as the later stages use them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lcfit.config import Settings
from lcfit.numerics.models import MODELS, PIECE, Model
from lcfit.numerics.noise import curve_noise
from lcfit.numerics.ragged import Array, Ragged, batches, ranges
from lcfit.numerics.search.optimum import most_pieces
from lcfit.numerics.search.windows import fit_windows
from lcfit.parallel import Workers
from lcfit.study.pieces import read_pieces
from lcfit.study.scales import Scale
from lcfit.study.scores import Kept
from lcfit.study.summaries import Strata, Unavailable
from lcfit.tables.curves import Curves
from lcfit.tables.table import Table

_BATCH_SCORES = 1 << 17


@dataclass(frozen=True)
class Study:
    """Either table may be absent; asking for what needs it raises Unavailable.

    Unless it says otherwise, an array has an element for each of `curves`.
    """

    scores: Table | None
    chosen: Table | None
    settings: Settings
    alike: Study | None = None
    """A study of the same scores under another model, which spares reading them again."""

    @cached_property
    def kept(self) -> Kept:
        if self.scores is None:
            raise Unavailable("no table of scores (such as clean.parquet) was given")
        return Kept(self.scores, self.settings, self.chosen)

    @property
    def table(self) -> Table:
        """The pieces table."""
        if self.chosen is None:
            raise Unavailable("no pieces table was given")
        return self.chosen

    @property
    def model(self) -> Model:
        return MODELS[self.settings.fit.model]

    @property
    def curves(self) -> Curves:
        return (self.table if self.scores is None and self.chosen is not None else self.kept).curves

    @cached_property
    def strata(self) -> Strata:
        return Strata(self.curves)

    @cached_property
    def series(self) -> Ragged:
        """The kept scores as the pieces describe them; see `Kept.modelled`."""
        if self.alike and self.alike.settings.fit.time == self.settings.fit.time:
            return self.alike.series
        return self.kept.modelled()

    @property
    def timed(self) -> bool:
        """Whether any score has a timestamp."""
        return self.kept.table.provenance.facts["scores"]["has_timestamps"]

    def timestamps(self) -> Array:
        """For each kept score; NaT for none."""
        if self.timed:
            return self.kept.column("timestamp")
        return np.broadcast_to(np.datetime64("NaT", "us"), self.curves.offsets[-1])

    @cached_property
    def own_noise(self) -> Array:
        """σ², from the curve's own second differences."""
        return curve_noise(self.series)

    @property
    def outlier_share(self) -> Array:
        """The share of the task's scores that `clean` took for outliers."""
        table = self.kept.table
        if "clean" not in table.provenance.facts:
            return np.zeros(len(self.curves))
        found = table.provenance.facts["clean"]["tasks"]
        shares = {
            task: found[task]["outliers"] / table.curves.lengths[members].sum()
            for task, members in table.curves.tasks.items()
        }
        return self.curves.by_task(shares)

    @cached_property
    def signs(self) -> Array:
        """1 where a higher fitted value is better, else -1."""
        return self.kept.signs()

    @cached_property
    def pieces(self) -> Array:
        """PIECE records, one for each row of the pieces table."""
        # Only the ids are used, and without scores the pieces table gives those itself.
        ids = Kept(self.table, self.settings) if self.scores is None else self.kept
        return read_pieces(self.table, ids)

    @cached_property
    def durations(self) -> Array:
        """For each piece, its last t: its number of scores or, by trial, the trials it spans."""
        if self.settings.fit.time == "trial":
            spans = self.table.column("last_trial") - self.table.column("first_trial")
            units = self.table.provenance.facts["fits"].get("time_units", {})
            if set(units.values()) - {1}:
                spans = spans / self.curves.by_task(units)[self.pieces["curve"]]
            return spans + 1
        return self.pieces["stop"] - self.pieces["start"]

    @cached_property
    def n_pieces(self) -> Array:
        """0 for a curve that was not fitted."""
        return np.bincount(self.pieces["curve"], minlength=len(self.curves))

    @cached_property
    def lengths(self) -> Array:
        """How many scores were fitted."""
        return self.total(self.pieces["stop"] - self.pieces["start"]).astype(np.int64)

    @cached_property
    def most_pieces(self) -> Array:
        """How many pieces there was room for. For `calibrated`, an outlier takes room too."""
        fit, lengths = self.settings.fit, self.lengths
        if self.scores is not None and self.kept.removed is not None:
            lengths = lengths + self.kept.removed.lengths * (lengths > 0)
        most = most_pieces(lengths, self.model, fit.min_window, fit.max_pieces)
        return np.maximum(most, self.n_pieces)

    def splittable(self) -> Array:
        """The indices of the curves that could have had two pieces; at least one."""
        fit = self.settings.fit
        if len(found := np.flatnonzero(self.most_pieces > 1)):
            return found
        raise Unavailable(
            "fit.max_pieces is 1"
            if fit.max_pieces == 1
            else f"no curve has the {2 * fit.min_window:,} scores that two pieces need "
            f"(fit.min_window is {fit.min_window:,})"
        )

    def later(self) -> Array:
        """The indices of the pieces that follow a transition; at least one."""
        self.splittable()
        if len(found := np.flatnonzero(self.pieces["piece"] > 1)):
            return found
        raise Unavailable("no curve has a transition")

    def total(self, values: Array) -> Array:
        """Each curve's sum of a value that each piece has."""
        return np.bincount(self.pieces["curve"], values, len(self.curves))

    def per_curve(self, column: str) -> Array:
        """A column of the pieces table that is the same throughout a curve; NaN for no value."""
        values = np.full(len(self.curves), np.nan)
        values[self.pieces["curve"]] = self.table.to_arrow([column])[column].to_numpy()
        return values

    @cached_property
    def unit(self) -> str:
        """What differences in score are pooled in. Raw tasks need not share a scale."""
        scales = self.table.to_arrow(["scale"])["scale"].unique().to_pylist()
        shared = len(scales) == 1 and (scales != ["raw"] or len(self.curves.tasks) == 1)
        return Scale(scales[0]).label if shared else "noise SDs"

    @cached_property
    def to_unit(self) -> Array:
        """What turns a difference on the fitted scale into `unit`."""
        return to_unit(self.unit, self.per_curve("noise_sigma"))

    def one_piece(self, curve: Array, workers: Workers) -> Array:
        """The least-squares single piece for each of these fitted curves."""
        single = np.zeros(len(curve), PIECE)
        whole = (self.n_pieces[curve] == 1) & (self.settings.select.criterion != "calibrated")
        single[whole] = self.pieces[np.searchsorted(self.pieces["curve"], curve[whole])]
        if len(split := curve[~whole]):
            series, parts = self.series, batches(self.lengths[split], _BATCH_SCORES)

            def fit(part: slice) -> Array:
                own = series[split[part]]
                index = np.arange(len(own))
                return fit_windows(own, self.model, index, 0 * index, own.lengths)

            found = workers.local().map(fit, [(part,) for part in parts], "one piece")
            single[~whole] = np.concatenate(list(found))
        single["curve"] = curve
        return single

    def pieces_of(self, curve: Array) -> Array:
        """The indices of these curves' pieces."""
        return ranges(np.searchsorted(self.pieces["curve"], curve), self.n_pieces[curve])


def to_unit(unit: str, sigma: Array) -> Array:
    """What turns differences on the fitted scale into a study's `unit`, given their noise."""
    return 1 / np.where((sigma > 0) & (unit == "noise SDs"), sigma, 1)
