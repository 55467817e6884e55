"""`run`: every stage into one folder, redoing only what has changed."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
from filelock import FileLock, Timeout

from lcfit.config import SettingsLike
from lcfit.errors import InputError
from lcfit.findings.demographics import match_participants
from lcfit.parallel import WorkersLike, as_workers
from lcfit.reading import ScoresLike, identify
from lcfit.reporting.report import read_people, report, report_is_current
from lcfit.stages.average import average
from lcfit.stages.clean import clean
from lcfit.stages.fit import fit
from lcfit.stages.normalize import normalize
from lcfit.stages.select import select
from lcfit.stages.transitions import transitions
from lcfit.tables.atomic import check_outputs
from lcfit.tables.provenance import Provenance, inherit
from lcfit.tables.table import Table

log = logging.getLogger("lcfit")

# Each table, the stage that makes it, and what that stage reads.
_STAGES: dict[str, tuple[Callable[..., Table], list[str]]] = {
    "normalized": (normalize, ["scores"]),
    "clean": (clean, ["normalized"]),
    "fits": (fit, ["clean"]),
    "pieces": (select, ["clean", "fits"]),
    "transitions": (transitions, ["clean", "pieces"]),
    "averages": (average, ["normalized"]),
}


def run(
    scores: ScoresLike,
    output: str | Path,
    settings: SettingsLike = None,
    workers: WorkersLike = None,
    participants: str | Path | None = None,
) -> dict[str, Table]:
    """Write each stage's table and report.html into the folder `output`; return tables by kind.

    A stage whose inputs and settings are unchanged since its table was written is skipped.
    """
    output = Path(output)
    if output.exists() and not output.is_dir():
        raise InputError(f"The output {output} is a file. Give -o a folder's name.")
    read = identify(scores, settings)
    read = read if read.kind == "scores" else read.as_read()
    settings = inherit(settings, [("the table of scores", read)])
    workers = as_workers(workers)
    inputs = _paths(scores) + _paths(participants)
    page = output / "report.html"
    check_outputs([*(output / f"{kind}.parquet" for kind in _STAGES), page], inputs)
    people = read_people(participants, settings)  # a fault here should not wait for the fits

    tables: dict[str, Table] = {}
    with _locked(output):
        for kind, (stage, needs) in _STAGES.items():
            path = output / f"{kind}.parquet"
            made = [tables[need].provenance if need in tables else read for need in needs]
            if _is_current(path, Provenance.derive(kind, settings, made)):
                log.info("%s is up to date.", path)
            else:
                sources = [tables.get(need, scores) for need in needs]
                stage(*sources, settings, workers).write(path, inputs)
                pa.default_memory_pool().release_unused()
                log.info("Wrote %s.", path)
            tables[kind] = Table.open(path)
            if kind == "normalized" and people is not None:
                match_participants(people, tables[kind].curves.keys["participant"])
        results = [table for kind, table in tables.items() if kind != "normalized"]
        if report_is_current(results, page, settings, participants):
            log.info("%s is up to date.", page)
        else:
            report(results, page, settings, workers, participants)
            log.info("Wrote %s.", page)
    return tables


def _paths(source: object) -> list[Path]:
    if isinstance(source, list | tuple):
        return [path for member in source for path in _paths(member)]
    source = source.path if isinstance(source, Table) else source
    return [Path(source)] if isinstance(source, str | Path) else []


def _is_current(path: Path, wanted: Provenance) -> bool:
    """Whether this table, and each one beside it, is whole and is what a stage would now make."""
    with suppress(InputError):
        table = Table.open(path)
        for name in table.provenance.sides:
            table.side(name)
        return (table.kind, table.provenance.fingerprint) == (wanted.kind, wanted.fingerprint)
    return False


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """One run at a time in a folder. The system frees the lock however the process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    # A marker file in place of the system's lock would outlive a killed run, and stop the next.
    lock = FileLock(folder / ".lcfit.lock", fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another run in %s to finish.", folder)
        lock.acquire()
    except OSError as error:  # writes are still atomic, and stages refuse a mix of two runs
        log.info("%s cannot be locked (%s), so runs do not take turns.", folder, error.strerror)
    try:
        yield
    finally:
        lock.release()
