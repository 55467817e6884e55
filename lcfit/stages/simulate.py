"""A study of curves whose true pieces are known."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from lcfit.config import Settings, SettingsLike, as_settings
from lcfit.config.simulate_settings import Simulate
from lcfit.errors import InputError
from lcfit.numerics.models import MODELS, PARAMETERS, PIECE, SHAPE_PARAMETERS
from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.simulation import (
    PAPER_SIGMA,
    add_noise,
    as_accuracy,
    as_response_times,
    draw_days,
    draw_pieces,
    end_levels,
    trials_into_day,
    with_gains,
    with_warm_ups,
)
from lcfit.reading import ScoresLike
from lcfit.study.pieces import read_pieces
from lcfit.study.scores import Kept, open_scores
from lcfit.tables.curves import Curves
from lcfit.tables.provenance import Provenance, inherit
from lcfit.tables.table import BATCH_ROWS, Table, TableLike, as_table

_MOST_CURVES = 10_000_000
_FIRST_DAY = np.datetime64("2020-01-06T09:00", "us")
_BETWEEN_TRIALS = np.timedelta64(60, "s")
_LONGEST_DAY = np.timedelta64(12 * 3600 * 1000, "ms")
_MOST_RESIDUALS = 5_000_000
_ENOUGH_PIECES = 4  # where no fit was chosen: more than this would mostly take up noise


def simulate(
    settings: SettingsLike = None, fits: TableLike | None = None, scores: ScoresLike | None = None
) -> Table:
    """Simulated scores, with their true pieces in the side table `truth`.

    `fits`, a fits or pieces table, supplies the parameters. `scores`, the table behind it,
    supplies the noise where `simulate.noise` is `residuals`.
    """
    source = None if fits is None else as_table(fits, "fits", "pieces")
    settings = as_settings(settings) if source is None else inherit(settings, [source.made])
    library = None if source is None else _library(source, max(settings.simulate.pieces))
    sigma = _sigma(settings, source)
    chosen = settings.simulate.model_copy(update={"noise_sigma": sigma})
    residuals = _residuals(source, scores, settings)
    pieces = _true_pieces(settings, library)
    curves = _curves(chosen)
    spread = chosen.warm_up_spread
    own = np.random.default_rng([settings.seed, 7]).lognormal(-(spread**2) / 2, spread, len(curves))
    warm_ups, timed = chosen.warm_up * own, chosen.timestamps or chosen.warm_up > 0
    step = max(1, BATCH_ROWS // chosen.length)
    edges = np.append(np.flatnonzero(pieces["piece"] == 1)[::step], len(pieces))

    def build(batch: int) -> pa.Table:
        random = np.random.default_rng([settings.seed, 1, batch])
        truth = predictions(pieces[edges[batch] : edges[batch + 1]]).reshape(-1, chosen.length)
        curve, position = np.indices(truth.shape, np.int32)
        columns, days = {"trial": position + 1}, None
        if timed or chosen.noise == "days":
            # Days have their own stream, so that asking for timestamps changes no score.
            calendar = np.random.default_rng([settings.seed, 2, batch])
            days = draw_days(calendar, truth.shape, chosen.day_length)
            if timed:
                columns["timestamp"], pauses = _timestamps(calendar, days)
                sizes = warm_ups[batch * step :][: len(truth)]
                truth = with_warm_ups(truth, sizes, days, pauses, chosen) if sizes.any() else truth
        columns["score"] = add_noise(random, truth, chosen, days, residuals)
        flat = {name: column.ravel() for name, column in columns.items()}
        return curves.table(curve.ravel() + batch * step, flat)

    def reader(columns: list[str]) -> Iterator[pa.Table]:
        return map(build, range(len(edges) - 1))

    start_level, end_level = end_levels(pieces)
    truth = {
        "n_pieces": pieces["n_pieces"],
        "piece": pieces["piece"],
        "start": pieces["start"] + 1,
        "end": pieces["stop"],
        **{name: pieces[name] for name in PARAMETERS},
        "start_level": start_level,
        "end_level": end_level,
        **({"warm_up": warm_ups[pieces["curve"]]} if chosen.warm_up else {}),
    }
    # The source is content, not lineage: this is a new study, which shares no table with it.
    content = "" if source is None else source.provenance.fingerprint
    provenance = Provenance.derive("simulated", settings, content=content)
    provenance = provenance.with_facts({"simulated": {"noise_sigma": sigma}})
    sides = {"truth": curves.table(pieces["curve"], truth)}
    return Table(provenance, build(0).schema, curves.offsets[-1], reader, sides)


def true_values(simulated: Table) -> Array:
    """What each score of a table from `simulate` would be with no noise and no warm-up."""
    truth = simulated.side("truth")
    pieces = np.zeros(len(truth), PIECE)
    pieces["start"], pieces["stop"] = truth.column("start") - 1, truth.column("end")
    for name in PARAMETERS:
        pieces[name] = truth.column(name)
    return predictions(pieces)


def piece_counts(settings: Settings) -> list[int]:
    """The numbers of pieces in `simulate.pieces` that a simulated curve has room for."""
    wanted, length = settings.simulate.pieces, settings.simulate.length
    counts = [count for count in wanted if count == 1 or count * settings.fit.min_window <= length]
    if not counts:
        raise InputError(
            f"{min(wanted)} pieces of {settings.fit.min_window} scores do not fit in {length}. "
            "Raise simulate.length, or lower simulate.pieces or fit.min_window."
        )
    return counts


def _true_pieces(settings: Settings, library: Array | None) -> Array:
    chosen, random = settings.simulate, np.random.default_rng([settings.seed, 0])
    if chosen.tasks * chosen.curves > _MOST_CURVES:
        raise InputError(f"simulate.curves × simulate.tasks may be at most {_MOST_CURVES:,}.")
    if chosen.groups > chosen.curves:
        raise InputError("simulate.groups is more than simulate.curves. Give each group a curve.")
    if chosen.group_half_time > 1 and settings.fit.model not in ("power4", "exponential"):
        raise InputError(
            f"{settings.fit.model} has no parameter for its pace, so simulate.group_half_time "
            "needs fit.model power4 or exponential."
        )
    group = np.tile(_groups(chosen), chosen.tasks)
    pieces = draw_pieces(
        random,
        np.tile(np.resize(piece_counts(settings), chosen.curves), chosen.tasks),
        chosen.length,
        settings.fit.min_window,
        MODELS[settings.fit.model],
        chosen.jump,
        library,
        chosen.group_half_time**group,
    )
    if chosen.noise == "response_times":
        pieces = as_response_times(random, pieces)
    elif chosen.noise == "binary":
        pieces = as_accuracy(random, pieces, chosen.accuracy_start, chosen.accuracy_end)
    return with_gains(pieces, chosen.group_gain**group) if chosen.group_gain < 1 else pieces


def _groups(chosen: Simulate) -> Array:
    """Each participant's, in runs, since the numbers of pieces take turns."""
    return np.arange(chosen.curves) * chosen.groups // chosen.curves


def _library(source: Table, most_pieces: int) -> Array:
    """The fitted pieces to draw from. A fits table's largest fits are mostly noise."""
    names = ["n_pieces", "piece", *SHAPE_PARAMETERS, "start_level", "end_level"]
    library = np.rec.fromarrays([source.column(name) for name in names], names=names)
    if not len(library):
        raise InputError(f"{source.name} holds no pieces to draw parameters from.")
    scales = source.to_arrow(["scale"])["scale"].unique().to_pylist()
    if len(source.curves.tasks) > 1 and set(scales) not in ({"normalized"}, {"log"}):
        raise InputError(
            f"{source.name} has several tasks, some fitted in their own raw units, so their pieces "
            "cannot be mixed. Fit one task (--where), or all with --set fit.scale=normalized."
        )
    return library[library["n_pieces"] <= most_pieces] if source.kind == "fits" else library


def _sigma(settings: Settings, source: Table | None) -> float:
    """Fitted pieces come in their own units, so by default their noise comes with them."""
    chosen = settings.simulate
    if chosen.noise_sigma != "auto":
        return chosen.noise_sigma
    if source is None or chosen.noise == "response_times":
        return PAPER_SIGMA
    first = source.column("piece") == 1
    lengths = source.column("end") - source.column("start") + 1
    spare = lengths - MODELS[settings.fit.model].n_parameters
    sse, spare = (np.add.reduceat(x, np.flatnonzero(first)) for x in (source.column("sse"), spare))
    variances = sse / spare.clip(min=1)  # of each fit
    if source.kind == "fits":
        variances[source.column("n_pieces", first) > _ENOUGH_PIECES] = np.inf
    curves = source.curves.keeping(first).offsets[:-1]
    least = np.minimum.reduceat(variances, curves)
    return float(np.sqrt(np.average(least, weights=spare[curves].clip(min=1))))


def _residuals(fits: Table | None, scores: ScoresLike | None, settings: Settings) -> Ragged | None:
    """The residuals of a sample of real curves from their chosen pieces, where they are wanted."""
    if settings.simulate.noise != "residuals":
        if scores is not None:
            raise InputError("--scores supplies noise only with --set simulate.noise=residuals.")
        return None
    if scores is None or fits is None or fits.kind != "pieces":
        raise InputError(
            "simulate.noise: residuals needs a study to take them from. "
            "Give --fits pieces.parquet --scores clean.parquet."
        )
    kept = Kept(*open_scores(scores, settings, fits), fits)
    pieces, series = read_pieces(fits, kept), kept.modelled()
    usable = np.unique(pieces["curve"][series.lengths[pieces["curve"]] >= settings.simulate.block])
    if not len(usable):
        raise InputError("simulate.block is longer than every fitted curve. Lower it.")
    usable = usable[:: 1 + series.lengths[usable].sum() // _MOST_RESIDUALS]
    real = series[usable]
    fitted = predictions(pieces[np.isin(pieces["curve"], usable)], series)
    return Ragged(real.values - fitted, real.offsets)


def _curves(chosen: Simulate) -> Curves:
    def names(prefix: str, count: int) -> pa.Array:
        numbers = np.arange(1, count + 1).astype(str)
        return pa.array(np.char.add(prefix, np.char.zfill(numbers, len(str(count)))))

    tasks, participants = chosen.tasks, chosen.curves
    task, participant = np.divmod(np.arange(tasks * participants), participants)
    keys = {
        "participant": names("p", participants).take(participant),
        "task": names("task", tasks).take(task),
    }
    if chosen.groups > 1:
        keys["group"] = names("g", chosen.groups).take(_groups(chosen)[participant])
    return Curves(pa.table(keys), np.arange(len(task) + 1) * chosen.length)


def _timestamps(random: np.random.Generator, days: Array) -> tuple[Array, Array]:
    """Each trial's time, and the pause in days before its day.

    Trials are a minute apart, or less on a long day; days of practice, one day or a few.
    """
    pauses = random.geometric(0.5, (len(days), days.max() + 1))
    waits = np.take_along_axis(np.cumsum(pauses, axis=1), days, axis=1) * np.timedelta64(1, "D")
    into_day = trials_into_day(days)
    pace = min(_BETWEEN_TRIALS, _LONGEST_DAY // (into_day.max() + 1))
    return _FIRST_DAY + waits + into_day * pace, np.take_along_axis(pauses, days, axis=1)
