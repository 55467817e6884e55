"""Where the columns that no flag names change. Their values are not kept."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.errors import InputError
from lcfit.numerics.ragged import Array, Ragged, sums
from lcfit.reading import cells
from lcfit.reading.cells import Column
from lcfit.reading.derived import follows_the_score
from lcfit.reading.sheet import Blocks

MOST_WATCHED = 62
"""Each is a bit of one integer column. Of more, those that change least often are kept."""

# A column that changes at over this share of any one curve's scores belongs to single trials.
_RESTLESS, _SHORTEST_JUDGED = 0.3, 40
_OPENING_ROWS = 20_000


class Unnamed(NamedTuple):
    """A sheet's number of rows, its other columns' indices by title, and a way to read them."""

    size: int
    indices: dict[str, int]
    blocks: Blocks


class _Runs(NamedTuple):
    """A column as runs of equal cells."""

    text: pa.Array
    lengths: Array


def find_changes(sheets: list[Unnamed], row: Array, scores: Ragged) -> tuple[list[str], Array]:
    """The columns that change now and then, and for each score a bit for each that changes there.

    `row` has the index of each score among all the sheets' rows. Most columns change at every
    trial, and the opening rows are enough to show that, so that the rest of them is never read.
    """
    titles = sorted({title for sheet in sheets for title in sheet.indices})
    if sum(sheet.size for sheet in sheets) > 2 * _OPENING_ROWS:
        opening = np.flatnonzero(row < _OPENING_ROWS)
        curve = np.searchsorted(scores.offsets, opening, "right") - 1
        neighbours = (np.diff(opening) == 1) & (np.diff(curve) == 0)
        calm = []
        for title, codes, _ in _columns(sheets, titles, _OPENING_ROWS):
            changed = neighbours & (np.diff(codes[row[opening]]) != 0)
            if not _restless(np.bincount(curve[1:][changed], None, len(scores)), scores):
                calm.append(title)
        titles = calm
    found = {}
    for title, codes, names in _columns(sheets, titles, None):
        if codes.min() == codes.max():
            continue
        codes = codes[row]
        changed = np.append(False, codes[1:] != codes[:-1])
        changed[scores.offsets[:-1]] = False
        counts = sums(changed, scores.offsets)
        if not counts.any() or _restless(counts, scores):
            continue
        if not follows_the_score(scores, codes, names, counts):
            found[title] = np.flatnonzero(changed).astype(np.int32)
    watched = sorted(sorted(found, key=lambda title: len(found[title]))[:MOST_WATCHED])
    bits: Array = np.zeros(len(row) if watched else 0, np.int64 if len(watched) > 30 else np.int32)
    for bit, title in enumerate(watched):
        bits[found[title]] |= 1 << bit
    return watched, bits


def _restless(changes: Array, scores: Ragged) -> bool:
    return bool(np.any(changes > _RESTLESS * scores.lengths.clip(min=_SHORTEST_JUDGED)))


def _columns(
    sheets: list[Unnamed], titles: list[str], most: int | None
) -> Iterator[tuple[str, Array, pa.Array]]:
    """Each column's code for every row, or for the first `most` at least, and the codes' texts."""
    runs: dict[str, list[_Runs]] = {title: [] for title in titles}
    done = 0
    for sheet in sheets:
        if not titles or (most is not None and done >= most):
            break
        own = {sheet.indices[title]: title for title in titles if title in sheet.indices}
        if own and sheet.size:
            for index, block in sheet.blocks(list(own), None if most is None else most - done):
                runs[own[index]].append(_runs(block))
        for title in runs.keys() - own.values():
            runs[title].append(_Runs(pa.nulls(1, pa.string()), np.array([sheet.size])))
        done += sheet.size
    for title in titles:
        texts, lengths = zip(*runs.pop(title), strict=True)
        found = cells.labels(Column(pa.chunked_array([pa.concat_arrays(texts)]), str))
        yield title, found.codes.repeat(np.concatenate(lengths)), found.names


def _runs(block: pa.Array) -> _Runs:
    """Cells that have no plain text, such as lists, count as empty."""
    plain = block.indices if pa.types.is_dictionary(block.type) else block
    try:
        ends = pc.run_end_encode(plain).run_ends.to_numpy()
        text = Column(pa.chunked_array([block.take(ends - 1)]), str).text().combine_chunks()
    except pa.ArrowException, InputError:
        return _Runs(pa.nulls(1, pa.string()), np.array([len(block)]))
    return _Runs(text, np.diff(ends, prepend=0))
