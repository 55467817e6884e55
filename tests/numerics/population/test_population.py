"""The mixed model's kernels against dense algebra and brute-force grids."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from lcfit.numerics.models import evaluate
from lcfit.numerics.population import blocks as block
from lcfit.numerics.population.clocks import ADDITIVE, BINOMIAL, MULTIPLICATIVE, Clock, from_level
from lcfit.numerics.population.days import Days
from lcfit.numerics.population.measures import HALF_TIME, RATE, curve_intervals
from lcfit.numerics.population.mixed import fit_curves
from lcfit.numerics.population.pooling import apply, at_least_zero, frame_of, learn
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.stats.estimates import holm
from tests.populations import people

CLOCKS = [
    Clock("exponential", 1.0, 59.0),
    Clock("power3", 1.0, 59.0),
    Clock("power4", 0.7, 59.0),
    Clock("apex", 12.0, 59.0),
]


@pytest.mark.parametrize("clock", CLOCKS, ids=lambda clock: clock.model)
def test_each_clock_is_the_model_of_its_name(clock):
    pace, time = np.array(0.9), np.linspace(0, 59, 5901)
    level = evaluate({"u": 0, "a": 1, "c": 0, "d": 0, "r": 0} | clock.parameters(pace), time + 1)
    done = (level - level[0]) / (level[-1] - level[0])
    assert clock.progress(pace, clock.share(time)) == pytest.approx(done)
    half = np.interp(done[3000] / 2, done, time)
    assert np.exp(clock.log_half_time(pace, 30.0)) == pytest.approx(half, rel=1e-4)
    assert clock.pace_of(half, 30.0) == pytest.approx(pace, abs=1e-2)


@pytest.mark.parametrize("noise", [ADDITIVE, MULTIPLICATIVE, BINOMIAL])
@pytest.mark.parametrize("clock", CLOCKS[::2], ids=lambda clock: clock.model)
def test_a_posterior_matches_a_dense_grid(clock, noise):
    rng, time, days = np.random.default_rng(0), np.arange(60.0), Days(0.4, 6.0)
    scores = from_level(clock.level(np.array([0.9, 0, 1.5]), time, noise), noise)
    series = Ragged(scores + rng.normal(0, 0.2, 60), np.array([0, 60]), time)
    blocks = block.measured_blocks(series, None, block.Noise(ADDITIVE))
    prior = np.array([[0.7, 0.1, 1], [0.1, 0.03, 0.02], [0.03, 0.08, 0], [0.02, 0, 0.6]])
    fit = fit_curves(blocks, prior[None], noise, clock, days, prior[None])

    sizes = blocks.table[block.SIZE].astype(int)
    means = np.repeat(np.eye(len(sizes)) / sizes, sizes, axis=1)
    carried, white, wander = days.terms(noise == BINOMIAL)
    between = white * np.eye(60) + wander * carried ** abs(time - time[:, None])
    axes = [np.linspace(-0.2, 2, 45), np.linspace(-0.8, 0.8, 45), np.linspace(-3, 5, 81)]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)
    levels = from_level(clock.level(grid[:, None], means @ time, noise), noise)
    likelihood = stats.multivariate_normal(
        means @ series.values, blocks.variances[0] * means @ between @ means.T
    )
    logs = likelihood.logpdf(levels) + stats.multivariate_normal(prior[0], prior[1:]).logpdf(grid)
    cell = np.prod([axis[1] - axis[0] for axis in axes]) * (2 * np.pi) ** (len(sizes) / 2)
    weights = special.softmax(logs)
    assert fit.log_evidence == pytest.approx(special.logsumexp(logs) + np.log(cell), abs=0.03)
    assert fit.posteriors[0, 0] == pytest.approx(weights @ grid, abs=0.02)
    spread = np.cov(grid.T, aweights=weights, bias=True)
    assert fit.posteriors[0, 1:] == pytest.approx(spread, rel=0.06, abs=1e-3)
    below = np.cumsum(weights.reshape(-1, 81).sum(axis=0))
    paces = np.interp([0.5, 0.025, 0.975], below, axes[2] + 0.05)
    found = curve_intervals(fit, noise, 59.0)[0, :, RATE]
    assert found == pytest.approx(clock.log_rate(paces), abs=0.06)


def task_of(study, values=None, offset=None):
    series = study.series if values is None else Ragged(values, study.series.offsets)
    return series, study.group, frame_of(series), offset


def test_long_quiet_curves_are_resolved():
    study = people(np.random.default_rng(0), 6, 20_000, sigma=0.01)
    rates = learn(task_of(study))[1].estimates[:, 0, RATE]
    assert rates == pytest.approx(study.truth["rate"], rel=0.03)


def test_a_lone_learner_of_0_and_1_is_near_maximum_likelihood():
    study = people(np.random.default_rng(0), 1, 20_000, noise="binomial", rate=3e-4)
    scores, time = study.series.values, np.arange(20_000)

    def cost(own):
        chance = own[1] + (own[0] - own[1]) * np.exp(-np.exp(own[2]) * time)
        return -stats.bernoulli.logpmf(scores, chance.clip(1e-6, 1 - 1e-6)).sum()

    start, _, log_rate = optimize.minimize(cost, [0.5, 0.8, -8], method="Nelder-Mead").x
    found = learn(task_of(study), "exponential")[1].estimates[0, 0]
    assert (found[0], found[RATE]) == pytest.approx((start, np.exp(log_rate)), rel=0.05)


@pytest.mark.parametrize("noise", ["additive", "multiplicative"])
def test_an_offset_is_taken_out(noise):
    study = people(np.random.default_rng(0), 10, noise=noise)
    values = study.series.values
    offset = 0.4 * (np.arange(len(values)) % 50 < 10)
    moved = values + offset if noise == "additive" else values * np.exp(offset)
    found, plain = (learn(task)[1] for task in (task_of(study, moved, offset), task_of(study)))
    assert found.estimates[..., :3] == pytest.approx(plain.estimates[..., :3], rel=1e-3)


def test_an_offset_is_taken_out_of_logits():
    rng = np.random.default_rng(0)
    study = people(rng, 40, 300)
    offset = -1.5 * (np.arange(12_000) % 300 < 60)
    scores = 1.0 * (rng.random(12_000) < special.expit(1 + offset))
    levels = learn(task_of(study, scores, offset))[1].estimates[:, 0, :2]
    assert levels.mean(axis=0) == pytest.approx(special.expit(1), abs=0.04)


@pytest.mark.parametrize("noise", ["multiplicative", "binomial"])
def test_applying_a_model_gives_about_what_learning_it_did(noise):
    task = task_of(people(np.random.default_rng(0), 200, noise=noise))
    model, learned = learn(task)
    found = apply(model, task).estimates[:, 0, : HALF_TIME + 1]
    assert found == pytest.approx(learned.estimates[:, 0, : HALF_TIME + 1], rel=0.05)


@pytest.mark.parametrize("position", [0, 1, 2, 50, 198, 199])
def test_one_wild_score_moves_nothing(position):
    study = people(np.random.default_rng(1), 12)
    values = study.series.values.copy()
    values[position] = 60
    found, plain = (learn(task)[1] for task in (task_of(study, values), task_of(study)))
    assert found.wild[0] == plain.wild[0] + 1
    assert found.estimates[:, 0, :3] == pytest.approx(plain.estimates[:, 0, :3], rel=0.1)


def test_a_steep_start_that_everyone_shares_is_not_wild():
    study = people(np.random.default_rng(0), 12, sigma=0.03, rate=1.5)
    found = learn(task_of(study))[1].estimates[:, 0, 0]
    assert found == pytest.approx(study.truth["initial"], rel=0.1)


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_many_matrices_are_raised_to_zero_as_each_would_be():
    roots = np.random.default_rng(0).normal(size=(2, 200, 3, 3))
    matrices = roots @ roots.swapaxes(2, 3) - np.linspace(0, 3, 200)[:, None, None] * np.eye(3)
    each = [[at_least_zero(matrix) for matrix in row] for row in matrices]
    np.testing.assert_allclose(at_least_zero(matrices), each, atol=1e-12)
