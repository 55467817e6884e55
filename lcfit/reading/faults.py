"""What libraries raise for a bad file, as a message."""

import csv
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from lcfit.errors import InputError
from lcfit.reading.delimited import encoding_of

_UNREADABLE = (
    pa.ArrowInvalid,
    pa.ArrowNotImplementedError,
    OSError,
    UnicodeError,
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
)
_COMMON_ENCODINGS = ("utf-8", "cp1252", "cp1251", "shift_jis")


@contextmanager
def readable(path: Path, encoding: str | None = None) -> Iterator[None]:
    """`encoding` is the one that the user gave, if any."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except _UNREADABLE as error:
        cause = str(error).strip().rstrip(".")
        if isinstance(error, UnicodeError) or "UTF8" in cause:
            tried = encoding or encoding_of(path)
            others = ", ".join(name for name in _COMMON_ENCODINGS if not tried.startswith(name))
            advice = f"Give its encoding with --encoding, such as {others}."
        elif isinstance(error, PermissionError):
            advice = "Check its permissions."
        elif isinstance(error, csv.Error):
            advice = "Look for a quotation mark that does not close its field."
        else:
            advice = "It may be cut short or damaged: copy or export it again."
        raise InputError(f"Cannot read {path} ({cause}). {advice}") from None
