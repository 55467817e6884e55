"""Curves with known truth: Donner & Hardy's procedure, and kinds of noise to put on them."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from lcfit.config.simulate_settings import Simulate
from lcfit.numerics.models import PIECE, SHAPE_PARAMETERS, Model, evaluate
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges

PAPER_SIGMA = 0.096**0.5

# Built-in ranges, close to what is fitted to real curves on the normal scale.
_FIRST_RISE = (0.8, 2.2)
_LATER_RISE = (0.2, 0.9)
_POWER = (0.05, 1.3)  # of -c. This and the next two are drawn uniformly in the logarithm.
_DELAY = (0.4, 12.0)
_RATE = (0.005, 0.1)
_START_LEVEL = (-1.3, 0.8)  # mean and standard deviation over learners

_TAIL_DEGREES = 4
_LEARNER_SPREAD = 0.5  # standard deviation of log σ over learners
_FASTEST_SECONDS = (0.3, 0.7)
_ABILITY_SPREAD = 0.4  # standard deviation of the log odds of a 1 over learners
_LAPSE_SIZE = (1.5, 3.0)


def draw_pieces(
    random: Generator,
    counts: Array,
    length: int,
    min_window: int,
    model: Model,
    jump: float = 0.0,
    library: Array | None = None,
    slowing: Array | None = None,
) -> Array:
    """True pieces for curves with `counts` pieces each, which differ by `jump` where they meet.

    Shapes, rises and opening levels come from built-in ranges, or from `library`: records with the
    fields piece, c, d, r, start_level and end_level. `slowing` stretches each curve in time.
    """
    edges = offsets_of(counts)
    pieces = np.zeros(edges[-1], PIECE)
    curve = pieces["curve"] = np.repeat(np.arange(len(counts)), counts)
    pieces["n_pieces"], pieces["piece"] = counts[curve], ranges(1, counts)
    first = pieces["piece"] == 1

    def running(steps: Array) -> Array:
        totals = np.cumsum(steps)
        return totals - (totals - steps)[first][curve]

    # Exponential lengths, given their number and their total, are uniform spacings.
    elapsed = running(random.exponential(size=len(pieces)))
    spare = (length - counts * min_window)[curve] * elapsed / elapsed[edges[1:] - 1][curve]
    pieces["stop"] = np.rint(spare) + pieces["piece"] * min_window
    pieces["start"] = np.where(first, 0, np.roll(pieces["stop"], 1))

    if library is None:
        for name, sign, bounds in (("c", -1, _POWER), ("d", 1, _DELAY), ("r", 1, _RATE)):
            drawn = sign * np.exp(random.uniform(np.log(bounds[0]), np.log(bounds[1]), len(pieces)))
            pieces[name] = np.clip(drawn, *getattr(model, name))
        least, most = np.where(first[:, None], _FIRST_RISE, _LATER_RISE).T
        rise = random.uniform(least, most, len(pieces))
        opening = random.normal(*_START_LEVEL, len(counts))
    else:
        drawn = random.choice(library[library["piece"] == 1], len(pieces))
        if len(later := library[library["piece"] > 1]):
            drawn[~first] = random.choice(later, np.count_nonzero(~first))
        for name in SHAPE_PARAMETERS:
            pieces[name] = drawn[name]
        rise, opening = drawn["end_level"] - drawn["start_level"], drawn["start_level"][first]

    if slowing is not None:
        pieces["r"] /= slowing[curve]
        pieces["d"] += (pieces["c"] < 0) * (1 + pieces["d"]) * (slowing[curve] - 1)
    pieces["a"] = 1.0
    low, high = end_levels(pieces)
    pieces["a"] = rise / (high - low)
    end_level = opening[curve] + running(rise) + jump * (pieces["piece"] - 1)
    pieces["u"] = end_level - pieces["a"] * high
    return pieces


def end_levels(pieces: Array) -> tuple[Array, Array]:
    """Each simulated piece's value at its first score and at its last."""
    return evaluate(pieces, 1.0), evaluate(pieces, pieces["stop"] - pieces["start"])


def as_response_times(random: Generator, pieces: Array) -> Array:
    """The same curves in seconds: each falls to a learner's own fastest time."""
    best = np.maximum.reduceat(
        np.maximum(*end_levels(pieces)), np.flatnonzero(pieces["piece"] == 1)
    )
    fastest = random.uniform(*_FASTEST_SECONDS, len(best))[pieces["curve"]]
    times = pieces.copy()
    times["u"] = fastest * (1 + best[pieces["curve"]] - pieces["u"])
    times["a"] = -fastest * pieces["a"]
    return times


def as_accuracy(random: Generator, pieces: Array, start: float, end: float) -> Array:
    """The same curves as chances, each from a learner's own lowest to their own highest."""
    firsts, levels = np.flatnonzero(pieces["piece"] == 1), end_levels(pieces)
    low = np.minimum.reduceat(np.minimum(*levels), firsts)
    span = np.maximum.reduceat(np.maximum(*levels), firsts) - low
    least, most = expit(logit([[start], [end]]) + random.normal(0, _ABILITY_SPREAD, len(firsts)))
    factors = (most - least) / np.where(span > 0, span, np.inf)
    return _rescaled(pieces, low, least, factors)


def with_gains(pieces: Array, factors: Array) -> Array:
    """The same curves, with each one's distance from its opening level multiplied."""
    opening = end_levels(pieces)[0][pieces["piece"] == 1]
    return _rescaled(pieces, opening, opening, factors)


def _rescaled(pieces: Array, old: Array, new: Array, factors: Array) -> Array:
    scaled, curve = pieces.copy(), pieces["curve"]
    scaled["u"] = new[curve] + factors[curve] * (pieces["u"] - old[curve])
    scaled["a"] *= factors[curve]
    return scaled


def trials_into_day(days: Array) -> Array:
    """How many of each trial's day come before it."""
    trials = np.arange(days.shape[1])
    return trials - np.maximum.accumulate(trials * (np.diff(days, prepend=0) > 0), axis=1)


def with_warm_ups(
    truth: Array, sizes: Array, days: Array, pauses: Array, settings: Simulate
) -> Array:
    """`truth`, made worse at the start of each day but the first.

    `sizes` has each learner's own, and `pauses` the pause in days before each trial's day.
    """
    growth = (1 + settings.warm_up_growth * np.log2(pauses)) * (days > 0)
    loss = sizes[:, None] * growth * np.exp(-trials_into_day(days) / settings.warm_up_length)
    return truth * (1 + loss) if settings.noise == "response_times" else truth - loss


def draw_days(random: Generator, shape: tuple[int, ...], day_length: float) -> Array:
    """The day of each trial, from 0, with a row for each curve. Any trial may open a new day."""
    opens = random.random(shape) < 1 / day_length
    opens[:, 0] = False
    return np.cumsum(opens, axis=1)


def add_noise(
    random: Generator,
    truth: Array,
    settings: Simulate,
    days: Array | None = None,
    residuals: Ragged | None = None,
) -> Array:
    """Scores for `truth`, which has a row for each curve. Two kinds need `days` or `residuals`."""
    kind = settings.noise
    if kind == "binary":  # a lapse is an error
        return (random.random(truth.shape) < truth * (1 - settings.outliers)).astype(np.float64)
    sigma = PAPER_SIGMA if settings.noise_sigma == "auto" else settings.noise_sigma
    if kind == "residuals":
        assert residuals is not None
        noise = _shuffled_blocks(random, residuals, truth.shape, settings.block)
    elif kind == "heavy_tailed":
        noise = random.standard_t(_TAIL_DEGREES, truth.shape)
        noise *= sigma * np.sqrt(1 - 2 / _TAIL_DEGREES)
    else:
        noise = random.normal(0, sigma, truth.shape)

    if kind == "autocorrelated":
        from scipy.signal import lfilter

        noise[:, 1:] *= np.sqrt(1 - settings.autocorrelation**2)
        noise = lfilter([1.0], [1.0, -settings.autocorrelation], noise)
    elif kind == "learners":
        noise *= random.lognormal(-(_LEARNER_SPREAD**2), _LEARNER_SPREAD, (len(truth), 1))
    elif kind == "days":
        assert days is not None
        shifts = random.normal(0, settings.day_shift * sigma, (len(truth), days.max() + 1))
        noise += np.take_along_axis(shifts, days, axis=1)
    elif kind == "response_times":
        noise = truth * np.expm1(noise - sigma**2 / 2)

    if settings.outliers:
        lapses = random.random(truth.shape) < settings.outliers
        worse = truth[lapses] if kind == "response_times" else -1.0
        noise[lapses] += worse * random.uniform(*_LAPSE_SIZE, np.count_nonzero(lapses))
    return truth + noise


def _shuffled_blocks(
    random: Generator, residuals: Ragged, shape: tuple[int, ...], block: int
) -> Array:
    """For each row, one real curve's blocks in a random order; again, if the row is longer."""
    rows, length = shape
    source = random.integers(len(residuals), size=rows)
    available = residuals.lengths[source] // block
    needed = -(-length // block)
    rounds = -(-needed // available)
    # Sorting by a random key within each round of each row shuffles them all at once.
    sizes = np.repeat(available, rounds)
    keys = np.repeat(np.arange(len(sizes)), sizes) + random.random(sizes.sum())
    shuffled = ranges(0, sizes)[np.argsort(keys)]
    chosen = shuffled[offsets_of(available * rounds)[:-1, None] + np.arange(needed)]
    starts = residuals.offsets[source, None] + chosen * block
    return residuals.values[starts[..., None] + np.arange(block)].reshape(rows, -1)[:, :length]
