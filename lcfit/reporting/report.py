"""`report`: the results of a study, as Parquet tables, figure files and one page."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from lcfit.config import SettingsLike
from lcfit.errors import InputError
from lcfit.findings.inputs import Inputs, sort_inputs
from lcfit.parallel import Workers, WorkersLike, as_workers
from lcfit.reading.sources import checked_file
from lcfit.reporting.files import beside, check_beside, report_files, stamp_of
from lcfit.study.covariates import read_people
from lcfit.tables.atomic import Writer, check_outputs, write_atomically
from lcfit.tables.provenance import Provenance
from lcfit.tables.table import Table, TableLike, is_whole


def report(
    tables: Sequence[TableLike] | TableLike,
    output: str | Path,
    settings: SettingsLike = None,
    workers: WorkersLike = None,
    participants: str | Path | None = None,
) -> Path:
    """Write the page, with STEM.NAME.parquet for each set of statistics and a file for each figure.

    `tables` may come in any order, and may hold the fits or pieces of several models. Whatever
    they do not allow is left out, with a line on the page that says why.
    """
    # Only a report that is really made pays for importing matplotlib.
    from lcfit.findings.gather import gather
    from lcfit.reporting.composing import compose
    from lcfit.reporting.page import build_page

    output = Path(output)
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page. End {output} in .html.")
    inputs = sort_inputs(_listed(tables), settings, as_workers(workers))
    provenance = _provenance(inputs, participants)
    people = read_people(participants, inputs.settings)
    found = gather(inputs, people)
    contents = compose(inputs, found)

    form = inputs.settings.report.figure_format
    names = [f"{name}.parquet" for name in found.tables]
    names += [f"{chart.name}.{form}" for chart in contents.charts]
    page, figures = build_page(contents, form, " ".join([provenance.fingerprint, *names]))
    writers: list[Writer] = [
        Table.of(table, replace(provenance, kind=f"report.{name}")).write_parquet
        for name, table in found.tables.items()
    ]
    writers += [partial(Path.write_bytes, data=data) for data in [*figures.values(), page.encode()]]

    read = [*inputs.paths, *([Path(participants)] if participants else [])]
    paths = [*(beside(output, name) for name in names), output]
    check_outputs(paths, read)
    own = report_files(output)
    check_beside(output, names, own)
    write_atomically(dict(zip(paths, writers, strict=True)), own, read)
    return output


def report_is_current(
    tables: Sequence[TableLike] | TableLike,
    output: str | Path,
    settings: SettingsLike = None,
    participants: str | Path | None = None,
) -> bool:
    """Whether `output` was made from just these inputs, and has just its own files beside it."""
    output = Path(output)
    if not (stamp := stamp_of(output)):
        return False
    wanted = _provenance(sort_inputs(_listed(tables), settings, Workers()), participants)
    (fingerprint, *names), files = stamp, report_files(output)
    if not all(is_whole(path) for path, made in files.items() if made):
        return False
    fingerprints = {fingerprint, *(made.fingerprint for made in files.values() if made)}
    listed = {beside(output, name) for name in names}
    return fingerprints == {wanted.fingerprint} and files.keys() == listed


def _listed(tables: Sequence[TableLike] | TableLike) -> list[TableLike]:
    return (
        list(tables) if isinstance(tables, Sequence) and not isinstance(tables, str) else [tables]
    )


def _provenance(inputs: Inputs, participants: str | Path | None) -> Provenance:
    # The report selects for itself from fits that come without their pieces.
    digest = hashlib.sha256(inputs.settings.select.model_dump_json().encode())
    if participants is not None:
        digest.update(checked_file(Path(participants)).read_bytes())
    made = [table.provenance for table in reversed(inputs.all_tables)]  # the main model's win
    return Provenance.derive("report", inputs.settings, made, digest.hexdigest())
