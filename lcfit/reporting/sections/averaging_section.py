"""The report's section on averaging. Every number comes from the tables beside `averages`."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from lcfit.reporting.section import Section
from lcfit.reporting.sections import averaging_figures as figures
from lcfit.reporting.sections import averaging_verdicts as verdicts
from lcfit.reporting.sections.averaging_verdicts import (
    Row,
    cohort_key,
    cohort_name,
    interval,
    kind_name,
)
from lcfit.reporting.style import MAX_PANELS
from lcfit.reporting.wording import (
    MISSING,
    counted,
    fixed,
    listed,
    number,
    p_value,
    percent,
    task_names,
)
from lcfit.stages.average.rates import MOST_TRACED
from lcfit.stages.average.safety import MOST_PLOTTED
from lcfit.stages.average.tallies import GEOMETRIC_LIMIT
from lcfit.tables.schema import ONLY_TASK
from lcfit.tables.table import Table

_NO_PROGRESS = 1e-12  # a relative rate this small is the rounding of a level stretch
_VERDICTS = {True: "safe", False: "unsafe", None: "cannot tell"}


def averaging_section(
    averages: Table, caveat: str = "", laws: Mapping[str, str] | None = None
) -> Section:
    """The verdict on averaging, what to do instead, and Heathcote & Brown's Figures 2 to 4.

    `caveat` goes wherever their contest does. Given `laws`, the pooled verdict on each task, the
    contest is no finding, and a reversal is one only where the curves side with that verdict.
    """
    linearity, summary, spread, bias = (
        _side(averages, name).to_pylist()
        for name in ("linearity", "summary", "spread", "block_bias")
    )
    section = Section("The checks on averaging")
    alpha = averages.provenance.settings["average.alpha"]
    safety = verdicts.safety(linearity, alpha, brief=True)
    forms = [verdicts.form(summary), verdicts.reversals(summary)]
    if caveat and any(row["share_exponential"] is not None for row in summary):
        forms[0] += f" {caveat}"
    reversal = verdicts.reversals(summary, firm=True, laws=laws)
    section.findings += filter(None, [safety, "" if laws else forms[0], reversal])
    section.paragraph(verdicts.safety(linearity, alpha))
    _linearity(section, averages, linearity)
    section.paragraph(*forms, verdicts.NO_HEAD_START)
    _forms(section, averages, summary)
    _spread(section, spread)
    _relative_rates(section, averages)
    _blocks(section, bias)
    _methods(section, averages)
    return section


def _side(averages: Table, name: str) -> pa.Table:
    """A side table with its tasks named and ordered for reading. All tasks together come first."""
    tasks = averages.side("linearity").to_arrow(["task"])["task"].unique().to_pylist()
    names = task_names(tasks, averages.provenance.settings["input.task"])
    table = averages.side(name).to_arrow()
    place = pc.index_in(table["task"], pa.array(list(names)))
    column = table.column_names.index("task")
    table = table.set_column(column, "task", pa.array(list(names.values())).take(place))
    return table.take(pc.sort_indices(place.fill_null(-1)))


def _panels(
    section: Section,
    averages: Table,
    table: pa.Table,
    name: str,
    caption: str,
    draw: figures.Draw,
) -> None:
    """A panel for each task and group in `table` or, of many, for those least safe to average."""
    ids = [column for column in ("task", "group") if column in table.column_names]
    grouped = table.group_by(ids, use_threads=False).aggregate(
        [(column, "list") for column in table.column_names if column not in ids]
    )
    grouped = grouped.rename_columns([n.removesuffix("_list") for n in grouped.column_names])
    tests = _side(averages, "linearity").to_pylist()
    if len(grouped) > MAX_PANELS:
        caption += f" Of {len(grouped):,} panels, the {MAX_PANELS} least safe are shown."
        tests.sort(key=lambda row: row["log10_p"] or 0)
    places = {cohort_key(row): place for place, row in enumerate(tests)}
    order = [places.get(cohort_key(row), -1) for row in grouped.select(ids).to_pylist()]
    shown = grouped.take(pc.sort_indices(pa.array(order))[:MAX_PANELS])
    section.figure(name, caption, partial(draw, shown.to_pylist()))


def _relative_rates(section: Section, averages: Table) -> None:
    rates = _side(averages, "relative_rates").filter(pc.field("relative_rate") > _NO_PROGRESS)
    if not len(rates):
        why = "no curve with an identified asymptote learns for two windows of the smooth"
        section.left_out("The relative learning rate", why)
        return
    _panels(
        section,
        averages,
        rates,
        "averaging_relative_rates",
        "The relative learning rate (the local linear smooth's slope over its distance from the "
        f"fitted asymptote) of up to {MOST_TRACED} people, over the first three quarters of their "
        "gain. An exponential's is level; a power's falls tenfold with tenfold practice. Much "
        "noise hides that fall, and stretches with no progress are not drawn.",
        figures.relative_rates,
    )


def _linearity(section: Section, averages: Table, linearity: list[Row]) -> None:
    section.table(
        "The linearity test (Heathcote & Brown's Figure 4). "
        "The statistic is the variance of people's bends against the mean, "
        "over that expected from noise. Sensitivity is roughly the chance of an alarm had the "
        "learning rates spanned a factor of ten. Good and bad days count as noise.",
        ["Task", "Averaging is", "Because", "People", "Cut to", "Statistic", "p", "Sensitivity"],
        (
            [
                cohort_name(row),
                _VERDICTS[row["safe_to_average"]],
                row["reason"],
                number(row["people"])
                + (f" of {row['curves']:,}" if row["people"] < row["curves"] else "")
                + (
                    f" ({row['people_tested']:,} tested)"
                    if row["people_tested"] not in (None, row["people"])
                    else ""
                ),
                number(row["length"]),
                fixed(row["statistic"]),
                p_value(row["log10_p"]),
                percent(row["sensitivity"]),
            ]
            for row in linearity
        ),
        labels=3,
    )
    plotted = _side(averages, "against_mean")
    if not len(plotted):
        section.left_out("The plot of curves against their mean", linearity[0]["reason"])
        return
    _panels(
        section,
        averages,
        plotted,
        "averaging_linearity",
        "Each person's trend against the mean curve, with some block means as dots. Straight lines "
        "mean that people differ only in level and scale, so that averaging is safe."
        + (
            f" At most {MOST_PLOTTED} people are drawn, at random."
            if any(row["people"] > MOST_PLOTTED for row in linearity)
            else ""
        ),
        partial(figures.against_mean, averages.provenance.facts["scores"]["score_column"]),
    )


def _forms(section: Section, averages: Table, summary: list[Row]) -> None:
    decided = [row for row in summary if row["share_exponential"] is not None]
    if not decided:
        section.left_out("The comparison of power and exponential", summary[0]["reason"])
        return
    table = pa.Table.from_pylist(decided)
    _panels(
        section,
        averages,
        table,
        "averaging_shares",
        "The share of curves that the exponential fits better than the three-parameter power law, "
        "with 95% intervals "
        "(Heathcote & Brown's Figures 2 and 3). A task has one mean across people, so that lies "
        "at 0 or 100%. Noise favours the exponential: “if power” is the share that power curves "
        "would give under independent noise of this size.",
        figures.shares,
    )
    _panels(
        section,
        averages,
        table,
        "averaging_r_squared",
        "Mean R² of the two fits. Any averaging raises it by removing noise, so a high R² does "
        "not show that a form is right.",
        figures.r_squared,
    )
    if len(means := _side(averages, "mean_curve")):
        caption = (
            "The arithmetic mean across people, and its two fits. Outliers are kept here, so the "
            "cut and the people in it can differ from those of the fitted curves' average."
        )
        _panels(section, averages, means, "averaging_means", caption, figures.mean_curves)
    extra = averages.provenance.settings["average.extra_models"]
    section.table(
        "Power against exponential under each kind of averaging. The share leaves out curves "
        "that favour neither. A majority is unclear where sampling or noise could account for it."
        + (" A four-parameter model is best where its BIC is lowest." if extra else ""),
        [
            *["Task", "Averaging", "Favours", "Curves", "Share exp.", "95% interval"],
            *["R², exp.", "R², power", *(f"Best: {model}" for model in extra)],
        ],
        (
            [
                cohort_name(row),
                kind_name(row, widths=True).replace(" ", "\N{NO-BREAK SPACE}"),
                _favours(row),
                number(row["curves"]),
                percent(row["share_exponential"]),
                interval(row) if row["exponential"] + row["power"] > 1 else MISSING,
                fixed(row["r_squared_exponential"], 3),
                fixed(row["r_squared_power"], 3),
                *(number(row[f"best_{model}"]) for model in extra),
            ]
            for row in summary
            if row["curves"]
        ),
        labels=3,
    )
    cohorts = sum(row["method"] == "none" and row["task"] is not None for row in summary)
    unfitted = defaultdict(list)
    for row in summary:
        if not row["curves"] and row["task"] is not None:
            unfitted[kind_name(row)].append(row)
    for kind, rows in unfitted.items():
        alike = len({row["reason"] for row in rows}) == 1
        why = (f"in {cohort_name(rows[0])}, for one, " if not alike else "") + rows[0]["reason"]
        section.left_out(kind + verdicts.where(rows, cohorts), why)


def _favours(row: Row) -> str:
    if row["favours"] in (None, "neither"):
        return "neither"
    return (
        row["favours"]
        + (" (unclear)" if row["clear"] is False else "")
        + (" (reversed)" if row["reverses"] else "")
    )


def _spread(section: Section, spread: list[Row]) -> None:
    if not any(row["identified"] for row in spread):
        section.left_out("The spread of rates", spread[0]["reason"])
        return
    section.table(
        "Rates and asymptote-to-scale ratios of the exponential fits that identify an asymptote. "
        "Rates that span a factor of ten can make a mean of exponentials look like a power; noise "
        f"widens the span of estimates. Above a ratio of about {GEOMETRIC_LIMIT}, a geometric "
        "mean does not remove that distortion.",
        [
            *["Task", "Geometric mean", "Curves", "Median rate", "10th to 90th percentile"],
            *["Factor", "Median ratio", f"Over {GEOMETRIC_LIMIT}"],
        ],
        (
            [
                cohort_name(row),
                {True: "may help", False: "will not help", None: MISSING}[row["geometric_may_help"]]
                + (f" ({row['reason']})" if row["reason"] else ""),
                f"{row['identified']:,} of {row['curves']:,}",
                number(row["rate_median"], 2),
                f"{number(row['rate_p10'], 2)} to {number(row['rate_p90'], 2)}",
                fixed(row["rate_spread"], 1),
                fixed(row["ratio_median"]),
                percent(row["share_over_limit"]),
            ]
            for row in spread
        ),
        labels=2,
    )


def _blocks(section: Section, bias: list[Row]) -> None:
    if not bias:
        section.left_out("The bias of blocks", "no mean curve has both blocks and a power fit")
        return
    section.table(
        "Blocks leave an exponential's form as it is, but bias a power. This is the exact bias "
        "in the first block, where it is largest, if the mean curve's power fit were the truth.",
        ["Task", "Block length", "Bias", "Share of the whole change"],
        (
            [
                cohort_name(row),
                number(row["width"]),
                number(row["bias"]),
                percent(row["share_of_change"], 1),
            ]
            for row in bias
            if row["x"] == 1
        ),
    )


def _methods(section: Section, averages: Table) -> None:
    settings, facts = averages.provenance.settings, averages.provenance.facts["averages"]
    length, floor = settings["average.length"], settings["average.asymptote_floor"]
    cut = {
        "auto": "Means across people use the length that keeps the most scores, and are compared "
        "with the same people's curves cut to it.",
        "shortest": "Curves are cut to the shortest in their task and group.",
    }.get(length, f"Curves are cut to {length} scores.")
    held = {
        "auto": "at or above 0 where all values are positive and lower is better",
        None: "to no floor",
    }.get(floor) or f"at or above {floor:g}"
    section.paragraph(
        "Following Heathcote & Brown, each curve's raw, uncleaned values are fitted by least",
        f"squares, with the asymptote held {held}.",
        "Scores are numbered 1, 2, 3… and only whole blocks and windows are used."
        if facts["time"] == "count"
        else "Fits use the trial numbers, which are too uneven for blocks or smooths.",
        cut,
        f"The linearity test's level is {settings['average.alpha']}.",
        (
            f"Smooths are of a random {facts['smoothed_curves']:,} of {facts['curves']:,} curves."
            if facts["smoothed_curves"] < facts["curves"] and facts["time"] == "count"
            else ""
        ),
    )
    left_out = defaultdict(list)
    for row in _side(averages, "skipped").to_pylist():
        task = "" if row["task"] == ONLY_TASK else f" in {row['task']}"
        left_out[row["reason"]].append(row["participant"] + task)
    for reason, names in left_out.items():
        section.paragraph(
            f"{reason.capitalize()}: {counted(len(names), 'curve')} ({listed(names)})."
        )
