"""Slow, obvious references for choosing the number of pieces. They share no code with lcfit."""

import numpy as np

from tests.naive import curve


def noise_variance(curves):
    return np.mean(np.concatenate([np.diff(scores, 2) for scores in curves]) ** 2) / 6


def criteria(errors, length, variance, piece_parameters):
    """Each criterion's value for the fits with 1, 2, 3... pieces, given their squared errors."""
    values = {"aic": [], "aicc": [], "bic": []}
    for count, error in enumerate(errors, 1):
        p = (piece_parameters + 1) * count - 1
        values["aic"].append(error / variance + 2 * p)
        values["aicc"].append(error / variance + 2 * p + 2 * p * (p + 1) / (length - p - 1))
        values["bic"].append(error / variance + p * np.log(length))
    return {name: np.array(found) for name, found in values.items()}


def spaicc_starts(scores, pieces, variance, piece_parameters):
    """The starts that spAICc keeps of AICc's `pieces`, which are rows of a fits table."""
    errors = np.zeros((len(pieces), len(scores)))
    for row, piece in zip(errors, pieces, strict=True):
        rest = scores[piece["start"] - 1 :]
        row[piece["start"] - 1 :] = (rest - curve(piece, np.arange(1.0, len(rest) + 1))) ** 2

    def beats(later, earlier):
        worst, start = np.argsort(errors[earlier])[-5:], pieces[later]["start"] - 1
        old, new = (errors[at, start:].sum() - errors[at, worst].sum() for at in (earlier, later))
        return old - new > {4: 10, 3: 8}[piece_parameters] * variance

    return [p["start"] for j, p in enumerate(pieces) if all(beats(j, i) for i in range(j))]


def residuals(scores, pieces):
    parts = [curve(piece, np.arange(1.0, piece["end"] - piece["start"] + 2)) for piece in pieces]
    return scores - np.concatenate(parts)
