"""Slow, obvious twins of the transition statistics."""

import math

import numpy as np


def value(piece, time):
    return (
        piece["u"] - piece["a"] * math.exp(-piece["r"] * time) * (time + piece["d"]) ** piece["c"]
    )


def first_lead(old, new, elapsed, sign, horizon):
    """The first lag at which the new piece is better; None if it is not within the horizon."""
    for lag in range(horizon):
        if sign * (value(new, lag + 1) - value(old, elapsed + lag + 1)) > 0:
            return lag
    return None


def excess_windows(curves, starts, radius):
    """For each transition, its window less the mean window there of curves with none in it."""
    found = []
    for curve, own in zip(curves, starts, strict=True):
        for at in own:
            matches = [
                other[at - radius : at + radius]
                for other, theirs in zip(curves, starts, strict=True)
                if len(other) >= at + radius and all(abs(start - at) >= radius for start in theirs)
            ]
            if matches:
                found.append(curve[at - radius : at + radius] - np.mean(matches, axis=0))
    return np.array(found)
