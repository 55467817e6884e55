"""`run`: every stage into one folder, redoing only what has changed."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pyarrow as pa

from lcfit.config import SettingsLike
from lcfit.errors import InputError
from lcfit.parallel import Workers, WorkersLike, as_workers
from lcfit.reading import ScoresLike, identify
from lcfit.reporting.closing import closing_words
from lcfit.reporting.files import report_files, stamp_of
from lcfit.reporting.report import report, report_is_current
from lcfit.stages.average import average
from lcfit.stages.clean import clean
from lcfit.stages.fit import fit
from lcfit.stages.normalize import normalize
from lcfit.stages.pool import pool, pooled_provenance
from lcfit.stages.select import select
from lcfit.stages.transitions import transitions
from lcfit.study.covariates import match_participants, read_people
from lcfit.tables.atomic import check_outputs, locked, tidy
from lcfit.tables.ownership import check_holds, not_ours, own_sides, stored_provenance
from lcfit.tables.provenance import Provenance, inherit
from lcfit.tables.table import Table, is_whole
from lcfit.warming import warming

log = logging.getLogger("lcfit")

# Each table, the stage that makes it, and what that stage reads.
_STAGES: dict[str, tuple[Callable[..., Table], list[str]]] = {
    "normalized": (normalize, ["scores"]),
    "clean": (clean, ["normalized"]),
    "fits": (fit, ["clean"]),
    "pieces": (select, ["clean", "fits"]),
    "transitions": (transitions, ["clean", "pieces"]),
    "averages": (average, ["normalized"]),
    "pooled": (pool, ["normalized"]),
}
# These need no fits, so they can use a core that the other stages' reading and writing leave idle.
_BRANCHES = "averages", "pooled"
_SIDE_BY_SIDE = range(1 << 20, 1 << 25)  # scores: fewer gain nothing, and more need the memory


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
    _check_folder(output, page, inputs)
    people = read_people(participants, settings)  # a fault here should not wait for the fits

    tables: dict[str, Table] = {}

    def due(kind: str, using: Workers) -> Callable[[], Table] | None:
        """What makes this table; None if it is up to date."""
        stage, needs = _STAGES[kind]
        made = [tables[need].provenance if need in tables else read for need in needs]
        wanted = Provenance.derive(kind, settings, made)
        if kind == "pooled":
            stage = partial(pool, participants=participants)
            wanted = pooled_provenance(made[0], settings, participants)
        if _is_current(output / f"{kind}.parquet", wanted):
            return None
        return partial(stage, *(tables.get(need, scores) for need in needs), settings, using)

    output.mkdir(parents=True, exist_ok=True)
    with (
        locked(output / ".lcfit.lock", f"another run in {output}") as alone,
        warming(list(_STAGES), workers) as warmer,
        ExitStack() as threads,
    ):
        if not alone:  # writes are still atomic, and stages refuse a mix of two runs
            log.info("%s cannot be locked, so runs do not take turns.", output)
        begun: dict[str, Callable[[], Table]] = {}
        for kind in _STAGES:
            path = output / f"{kind}.parquet"
            if make := begun.get(kind) or due(kind, workers):
                warmer.reach(kind)
                make().write(path, inputs)
                pa.default_memory_pool().release_unused()
                log.info("Wrote %s.", path)
            else:
                tidy([*own_sides(path), path])
                log.info("%s is up to date.", path)
            tables[kind] = Table.open(path)
            if kind != "normalized":
                continue
            if people is not None:
                match_participants(people, tables[kind].curves.keys["participant"])
            if workers.spare and len(tables[kind]) in _SIDE_BY_SIDE and not warmer.started:
                for branch in _BRANCHES:
                    if make := due(branch, Workers(1)):
                        begun[branch] = threads.enter_context(workers.meanwhile(make))
        results = [table for kind, table in tables.items() if kind != "normalized"]
        if report_is_current(results, page, settings, participants):
            tidy([*report_files(page), page])
            log.info("%s is up to date.", page)
        else:
            report(results, page, settings, workers, participants)
            log.info("Wrote %s.", page)
        if log.isEnabledFor(logging.INFO):
            log.info("%s", closing_words(page, tables))
    return tables


def _paths(source: object) -> list[Path]:
    if isinstance(source, list | tuple):
        return [path for member in source for path in _paths(member)]
    source = source.path if isinstance(source, Table) else source
    return [Path(source)] if isinstance(source, str | Path) else []


def _is_current(path: Path, wanted: Provenance) -> bool:
    """Whether this table, and each one beside it, is whole and is what a stage would now make."""
    made = stored_provenance(path)
    same = made is not None and (made.kind, made.fingerprint) == (wanted.kind, wanted.fingerprint)
    return same and is_whole(path)


def _check_folder(output: Path, page: Path, inputs: list[Path]) -> None:
    """The user named the folder, not its files, so only lcfit's own may be replaced."""
    paths = {kind: output / f"{kind}.parquet" for kind in _STAGES}
    check_outputs([*paths.values(), page], inputs)
    for kind, path in paths.items():
        check_holds(path, kind)
    if page.exists() and page.stat().st_size and not stamp_of(page):
        raise not_ours(page)
