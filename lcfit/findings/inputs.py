"""Sort the tables given to `report`, and check that they belong together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lcfit.config import Settings, SettingsLike
from lcfit.errors import InputError
from lcfit.numerics.models import MODELS
from lcfit.parallel import Workers
from lcfit.reading import read_scores
from lcfit.reading.sources import checked_file, kind_of
from lcfit.stages.select import select
from lcfit.study.fitted import Study
from lcfit.study.scores import open_scores
from lcfit.study.summaries import Strata, Unavailable
from lcfit.tables.ownership import own_sides, side_path
from lcfit.tables.provenance import check_related, inherit
from lcfit.tables.schema import SCORE_COLUMNS, Facts
from lcfit.tables.table import Table, TableLike, as_table

SCORE_KINDS = tuple(SCORE_COLUMNS)
_MODEL_KINDS = ("fits", "pieces", "transitions")


@dataclass(frozen=True)
class Inputs:
    """The main model's tables by kind, with the scores and averages; and other models' by name."""

    tables: dict[str, Table]
    rivals: dict[str, dict[str, Table]]
    settings: Settings
    workers: Workers
    paths: list[Path]
    """Every file behind them."""

    @property
    def all_tables(self) -> list[Table]:
        return [table for own in (self.tables, *self.rivals.values()) for table in own.values()]

    @cached_property
    def facts(self) -> Facts:
        """What each stage behind these tables found."""
        facts: Facts = {}
        for table in self.tables.values():
            facts |= table.provenance.facts
        return facts

    @cached_property
    def study(self) -> Study:
        return self.study_of(self.tables, self.settings)

    def study_of(self, own: dict[str, Table], settings: Settings) -> Study:
        """One model's study. Given only its fits, the pieces are chosen here."""
        scores = next((self.tables[k] for k in reversed(SCORE_KINDS) if k in self.tables), None)
        made = [own[kind] for kind in ("fits", "pieces") if kind in own]
        if made and "clean" in made[0].provenance.lineage and "clean" not in self.tables:
            scores = None  # earlier scores are not the ones that were fitted
        if scores is None:
            return Study(None, own.get("pieces"), settings)
        open_scores(scores, settings, *made)
        if "fits" in own and "pieces" not in own:
            return Study(scores, select(scores, own["fits"], settings, self.workers), settings)
        return Study(scores, own.get("pieces"), settings)

    @cached_property
    def strata(self) -> Strata:
        if self.study.scores is None and self.study.chosen is None:
            if "transitions" in self.tables:
                return Strata(self.side("transitions", "durations").curves)
            for kind in ("pooled", "forecasts"):
                if kind in self.tables:
                    return Strata(self.tables[kind].curves)
        return self.study.strata

    def table(self, kind: str) -> Table:
        if kind not in self.tables:
            raise Unavailable(f"no {kind} table was given")
        return self.tables[kind]

    def side(self, kind: str, name: str) -> Table:
        return side_of(self.table(kind), name)


def side_of(table: Table, name: str) -> Table:
    """A table beside this one; Unavailable if it has none, or the file is gone."""
    if name not in table.provenance.sides:
        facts = table.provenance.facts
        reasons = facts["transitions"]["missing"] if table.kind == "transitions" else {}
        raise Unavailable(reasons.get(name, f"{table.name} has no {name} table"))
    version = table.provenance.format_version
    if table.path and not (path := side_path(table.path, name, version)).exists():
        raise Unavailable(f"{path.name} is missing")
    return table.side(name)


def sort_inputs(sources: Sequence[TableLike], settings: SettingsLike, workers: Workers) -> Inputs:
    """Tables in any order. Whatever is not lcfit's is taken for the user's own scores."""
    shared: dict[str, Table] = {}
    by_model: dict[str, dict[str, Table]] = {}
    files, paths = [], []
    for source in sources:
        table = _own_table(source)
        if table is not None and table.path and not table.kind.startswith("report."):
            paths += [table.path, *own_sides(table.path)]
        if table is None:
            files.append(source)
            paths += [Path(source)] if isinstance(source, str | Path) else []
        elif table.kind in (*SCORE_KINDS, "averages", "pooled", "forecasts"):
            _place(shared, table)
        elif table.kind in _MODEL_KINDS:
            _place(by_model.setdefault(table.provenance.settings["fit.model"], {}), table)
        elif "." not in table.kind:  # a side table, as from DIR/*.parquet, comes with its main one
            raise InputError(f"{table.name} holds {table.kind}, which a report does not use.")
    if not shared and not by_model:
        raise InputError(
            "Give report the tables that lcfit wrote, such as clean.parquet and pieces.parquet. "
            "To start from your own scores, use `lcfit run`."
        )
    # The main model is the one taken furthest, then the paper's.
    ranked = sorted(
        by_model,
        key=lambda name: (
            -max(map(_MODEL_KINDS.index, by_model[name])),
            list(MODELS).index(name),
        ),
    )
    main = by_model[ranked[0]] if ranked else {}
    # A later table's settings win.
    order = ("averages", "pooled", "forecasts", *SCORE_KINDS, *_MODEL_KINDS)
    tables = {kind: (shared | main)[kind] for kind in order if kind in shared | main}
    if files:
        given = inherit(settings, [table.made for table in tables.values()])
        tables = {"scores": read_scores(files if len(files) > 1 else files[0], given)} | tables
    made = [table.made for table in tables.values()]
    check_related(made)
    rivals = {name: by_model[name] for name in ranked[1:]}
    for own in rivals.values():
        _check_rival(list(own.values()), main, made)
    return Inputs(tables, rivals, inherit(settings, made), workers, paths)


def _own_table(source: TableLike) -> Table | None:
    """None for a user's own scores, and for simulated ones."""
    data = checked_file(Path(source)) if isinstance(source, str | Path) else source
    return None if kind_of(data) in (None, "simulated") else as_table(source)


def _place(tables: dict[str, Table], table: Table) -> None:
    first = tables.setdefault(table.kind, table)
    check_related([first.made, table.made])


def _check_rival(own: list[Table], main: dict[str, Table], made: list) -> None:
    check_related([table.made for table in own])
    check_related([*made, own[0].made], ignore=_MODEL_KINDS)
    rival, ours = own[0], next(iter(main.values()))
    origins = [{*SCORE_KINDS} & table.provenance.lineage.keys() for table in (rival, ours)]
    scales = [table.provenance.facts["fits"]["scales"] for table in (rival, ours)]
    if origins[0] != origins[1] or scales[0] != scales[1]:
        raise InputError(
            f"{ours.name} and {rival.name} cannot be compared. Fit both models to the same table "
            "of scores, with the same fit.scale."
        )
