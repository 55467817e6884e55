"""Performance, improvement and transitions against who the learners are: Tables 5 and 6."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from lcfit.numerics.ragged import Array
from lcfit.numerics.stats.regression import correlate, regress
from lcfit.study.covariates import covariates_of, fault, is_number
from lcfit.study.fitted import Study
from lcfit.study.summaries import Row, Unavailable

_FEWEST_CURVES = 5


def correlation(study: Study, curves: pa.Table | None) -> Iterator[Row]:
    """Of performance with improvement, over curves."""
    performance, improvement = _outcomes(curves)
    known = np.flatnonzero(~np.isnan(improvement))
    if len(np.unique(study.strata.person[known])) < _FEWEST_CURVES:
        raise Unavailable(f"there are fewer than {_FEWEST_CURVES} learners")
    for ids, rows in study.strata.split(known):
        if len(used := known[rows]) >= _FEWEST_CURVES:
            line = correlate(performance[used], improvement[used], study.strata.person[used])
            yield ids | {"curves": len(used)} | line._asdict()


def _outcomes(curves: pa.Table | None) -> tuple[Array, Array]:
    if curves is None or curves["raw_first"].null_count == len(curves):
        raise Unavailable("no table of scores, with two scores or more in a curve, was given")
    if curves["improvement"].null_count == len(curves):
        raise Unavailable("--better was not given, so the direction of improvement is unknown")
    return curves["performance"].to_numpy(), curves["improvement"].to_numpy()


@dataclass(frozen=True)
class Demographics:
    """The participants file, matched to the study's curves."""

    study: Study
    people: pa.Table | None
    curves: pa.Table | None

    @cached_property
    def columns(self) -> dict[str, pa.Array]:
        """Each covariate that the file has, with a value or null for each curve."""
        if self.people is None:
            raise Unavailable("no --participants file was given")
        ids = self.study.curves.keys["participant"]
        if not (found := covariates_of(self.people, ids, self.study.settings.report.covariates)):
            raise Unavailable(
                "the participants file has no education, gender, age or named --covariate"
            )
        return found

    def covariates(self) -> Iterator[Row]:
        """How each column is used, and how many of the study's people lack a value."""
        person = self.study.strata.person
        for name, values in self.columns.items():
            missing = np.unique(person[values.is_null().to_numpy(zero_copy_only=False)])
            kind = "number" if is_number(name, values) else "category"
            yield {
                "column": name,
                "kind": kind,
                "missing": len(missing),
                "reason": fault(name, values),
            }

    def regressions(self) -> Iterator[Row]:
        """A row for each term of each regression, over the curves with every covariate."""
        usable = {name: values for name, values in self.columns.items() if not fault(name, values)}
        if not usable:
            raise Unavailable("no column of the participants file can serve as a covariate")
        performance, improvement = _outcomes(self.curves)
        known = [values.is_valid().to_numpy(zero_copy_only=False) for values in usable.values()]
        complete = np.all([*known, ~np.isnan(improvement)], axis=0)
        if np.count_nonzero(complete) < _FEWEST_CURVES:
            raise Unavailable(f"fewer than {_FEWEST_CURVES} curves have every covariate")
        rows = np.flatnonzero(complete)
        terms = self._terms(usable, rows)
        yield from self._fit("performance", "demographics", performance[rows], terms, rows)
        yield from self._fit("improvement", "demographics", improvement[rows], terms, rows)

        assert self.curves is not None
        counts = self.curves["transitions"].to_numpy()
        rows = np.flatnonzero(complete & ~np.isnan(counts))
        if len(rows) < _FEWEST_CURVES or not counts[rows].any():
            return
        terms = self._terms(usable, rows)
        if np.ptp(lengths := self.study.lengths[rows]):  # a longer curve has room for more
            terms["curve length (100 scores)"] = (lengths - lengths.mean()) / 100
        level, gain = _standard(performance[rows]), _standard(improvement[rows])
        for model, added in {
            "demographics": {},
            "performance and improvement": {"performance (SD)": level, "improvement (SD)": gain},
            "skill and growth": {
                "skill (SD)": _standard(gain + level),
                "growth (SD)": _standard(gain - level),
            },
        }.items():
            yield from self._fit("transitions", model, counts[rows], terms | added, rows)

    def _terms(self, usable: dict[str, pa.Array], rows: Array) -> dict[str, Array]:
        """Numbers are centred. A category is set against its commonest level, and age has a slope
        for each gender."""
        terms: dict[str, Array] = {}
        genders: dict[str, Array] = {}
        for name, column in usable.items():
            values = column.take(rows)
            if is_number(name, values):
                numbers = values.to_numpy()
                centred = numbers - numbers.mean() if np.ptp(numbers) else 0 * numbers
                by_gender = {f"age for {level}": centred * own for level, own in genders.items()}
                terms |= by_gender if name == "age" and len(genders) > 1 else {name: centred}
                continue
            text = values.cast(pa.string()).to_numpy(zero_copy_only=False)
            levels, counts = np.unique(text, return_counts=True)
            usual, masks = levels[counts.argmax()], {level: text == level for level in levels}
            terms |= {f"{name}: {k} (vs {usual})": own for k, own in masks.items() if k != usual}
            genders = masks if name == "gender" else genders
        return terms

    def _fit(
        self, outcome: str, model: str, values: Array, terms: dict[str, Array], rows: Array
    ) -> Iterator[Row]:
        strata = self.study.strata
        design = np.column_stack([np.empty((len(rows), 0)), *terms.values()])
        found = regress(design, values, strata.person[rows], strata.task[rows])
        size = {"curves": len(rows), "participants": len(np.unique(strata.person[rows]))}
        for term, coefficient in zip(["intercept", *terms], found, strict=True):
            yield {"outcome": outcome, "model": model, "term": term} | coefficient._asdict() | size


def _standard(values: Array) -> Array:
    return (values - values.mean()) / (values.std(ddof=1) or 1)
