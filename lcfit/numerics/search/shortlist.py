"""The positions where a transition of a best partition could be.

A position has the role (m, j) if, as the end of piece j of m, the bound on the best partition
through it is below the error of a partition in hand. Only a window from a role (m, j) to a role
(m, j + 1) can be a piece of an optimum.
"""

from typing import NamedTuple

import numpy as np

from lcfit.numerics.elementary import least
from lcfit.numerics.jit import helper
from lcfit.numerics.ragged import Array
from lcfit.numerics.search.bank import Bank
from lcfit.numerics.search.partition import cheapest
from lcfit.numerics.search.rows import scan_row

FLOAT32_ERROR = 1e-6
# With almost no noise, the surplus pieces of a partition can go almost anywhere. These limits
# keep such curves quick. Fewer pieces are served first, as those are the fits that get selected.
_BASE = 400
_GROWTH = 100
_MOST_NARROWINGS = 40


class Shortlist(NamedTuple):
    """Positions from 0 to the length. Roles are bits, taken in a cycle: sharing one is harmless."""

    positions: Array
    roles: Array


@helper
def may_follow(start_roles: np.uint64, stop_roles: np.uint64) -> bool:
    return _next(start_roles) & stop_roles != 0


@helper
def _next(roles: np.uint64) -> np.uint64:
    return roles << np.uint64(1) | roles >> np.uint64(63)


@helper
def shortlist(
    bank: Bank, scores: Array, times: Array, min_window: int, before: Array, after: Array
) -> Shortlist:
    """From the bounds of `bound_partitions`."""
    length, most = len(scores), len(before) - 1
    roles, through = np.zeros(length + 1, np.uint64), np.empty(length + 1, np.float32)
    lengths, total, explained = np.empty(1, np.int64), np.empty(1), np.empty(1)
    known_stop, known_error = np.zeros(length, np.int64), np.empty(length)  # by start
    role = np.uint64(1)
    for pieces in range(1, most + 1):
        # The partition with the lowest bound, its error under the whole bank, and the bound on
        # the best partition through each position.
        in_hand, start, first_role = 0.0, 0, role
        roles[0] |= role
        through[:] = np.inf
        for earlier in range(1, pieces + 1):
            stop, role = length, _next(role)
            if earlier < pieces:
                # Without the %, LLVM sees rows that run backward and does not vectorize.
                heads, tails = before[earlier], after[(pieces - earlier) % len(after)]
                for at in range(length):
                    through[at] = least(through[at], heads[at] + tails[at])
                stop = cheapest(heads[:length], tails, start + min_window)
            roles[stop] |= role
            if known_stop[start] != stop:
                lengths[0] = stop - start
                scan_row(bank, scores[start:], times[start:], lengths, total, explained)
                known_stop[start], known_error[start] = stop, total[0] - explained[0]
            in_hand, start = in_hand + known_error[start], stop
        limit = _BASE + _GROWTH * pieces // most
        ceiling = _ceiling(
            through, roles, before[pieces, length], in_hand * (1 + FLOAT32_ERROR), limit
        )
        for earlier in range(1, pieces):
            heads, tails, first_role = before[earlier], after[pieces - earlier], _next(first_role)
            for at in range(length):
                roles[at] |= first_role if heads[at] + tails[at] < ceiling else np.uint64(0)
        role = _next(role)
    positions, count = np.empty(length + 1, np.int64), 0
    for at in range(length + 1):
        positions[count], roles[count] = at, roles[at]
        count += roles[at] != 0
    return Shortlist(positions[:count], roles[:count])


@helper
def every_position(length: int, min_window: int) -> Shortlist:
    """Each position that has room for a window on both sides, in every role."""
    count = length - 2 * min_window + 3
    positions, roles = np.empty(count, np.int64), np.empty(count, np.uint64)
    for place in range(count):
        positions[place], roles[place] = min_window - 1 + place, ~np.uint64(0)
    positions[0], positions[-1] = 0, length
    return Shortlist(positions, roles)


@helper
def _ceiling(through: Array, roles: Array, lowest: float, in_hand: float, limit: int) -> np.float32:
    """`in_hand`, or as much less as keeps the positions with a role within `limit`."""
    margin = in_hand - lowest
    for _ in range(_MOST_NARROWINGS):
        count, ceiling = 0, np.float32(lowest + margin)
        for at in range(len(roles)):
            count += (roles[at] != 0) | (through[at] < ceiling)
        if count <= limit:
            return ceiling
        margin *= 0.7
    return np.float32(0)
