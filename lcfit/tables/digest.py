"""A checksum of a table's rows, which shows if another program has sorted or edited them."""

import zlib

import numpy as np
import pyarrow as pa

from lcfit.numerics.ragged import Array


class Digest:
    """A CRC of each column's values, in order. Batches and encodings make no difference to it."""

    def __init__(self, names: list[str]) -> None:
        self._sums = {name: zlib.crc32(name.encode()) for name in names}

    def add(self, batch: pa.Table) -> pa.Table:
        """Take in the next rows, and give them back."""
        for name, column in zip(batch.column_names, batch.columns, strict=True):
            for chunk in filter(len, column.chunks):
                self._sums[name] = zlib.crc32(_as_integers(chunk).data, self._sums[name])
        return batch

    def __str__(self) -> str:
        return "".join(f"{self._sums[name]:08x}" for name in sorted(self._sums))


def _as_integers(values: pa.Array) -> Array:
    """An integer for each value: its bits or, for text, its CRC."""
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.int8())
    elif pa.types.is_dictionary(values.type) or values.type in (pa.string(), pa.large_string()):
        text = values.dictionary_encode()
        words = text.dictionary.cast(pa.string()).to_pylist()
        sums = [None if word is None else zlib.crc32(word.encode()) for word in words]
        values = pa.array(sums, pa.uint32()).take(text.indices)
    elif not pa.types.is_primitive(values.type) or pa.types.is_null(values.type):
        return _as_integers(pa.array(map(repr, values.to_pylist()), pa.string()))
    bits = np.iinfo(f"int{values.type.bit_width}")
    whole = values.view(pa.from_numpy_dtype(bits.dtype))
    return (whole.fill_null(bits.min + 1) if whole.null_count else whole).to_numpy()
