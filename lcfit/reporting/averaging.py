"""The report's section on averaging. Every number comes from the tables beside `averages`."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from lcfit.reporting import averaging_figures as figures
from lcfit.reporting.averaging_figures import Row, cohort_name, kind_name
from lcfit.reporting.section import Section
from lcfit.reporting.style import MAX_PANELS
from lcfit.reporting.wording import MISSING, counted, fixed, listed, number, p_value, percent
from lcfit.stages.average.linearity import MOST_PLOTTED
from lcfit.stages.average.summary import GEOMETRIC_LIMIT
from lcfit.tables.table import Table

_VERDICTS = {True: "safe", False: "unsafe", None: "cannot tell"}
_INSTEAD = (
    "Fit each person's curve and summarize the parameters, or use a nonlinear mixed model; "
    "to reduce noise, average blocks of trials within each person."
)


def averaging_section(averages: Table) -> Section:
    """The verdict on averaging, what to do instead, and Heathcote & Brown's Figures 2 to 4."""
    linearity, summary, spread, bias = (
        averages.side(name).to_arrow().to_pylist()
        for name in ("linearity", "summary", "spread", "block_bias")
    )
    summary.sort(key=lambda row: row["task"] is not None)  # all tasks together come first
    section = Section("Is it safe to average these curves?")
    section.findings += [_safety(linearity), _form(summary), *_reversals(summary)]
    section.paragraph(section.findings[0])
    _linearity(section, averages, linearity)
    _forms(section, averages, summary)
    _spread(section, spread)
    _blocks(section, bias)
    _methods(section, averages)
    return section


def _where(rows: list[Row], total: int) -> str:
    """` in A and B`, or nothing in a study of one task and group."""
    if total == 1:
        return ""
    if len(rows) == total:
        return " in any task"
    return f" in task{'s' * (len(rows) > 1)} {listed(map(cohort_name, rows))}"


def _safety(linearity: list[Row]) -> str:
    unsafe, safe, unknown = (
        [row for row in linearity if row["safe_to_average"] is verdict]
        for verdict in (False, True, None)
    )
    sentences, total = [], len(linearity)
    if unsafe:
        sentences += [
            f"Do not average across people{_where(unsafe, total)}: their curves differ in shape, "
            "so the mean curve may have a form that no person's has.",
            _INSTEAD,
        ]
    if safe:
        sentences.append(
            f"There is no sign{_where(safe, total)} that people differ in more than level and "
            "scale, so averaging across them appears safe."
        )
    if unknown:
        why = "; or ".join(list(dict.fromkeys(row["reason"] for row in unknown))[:3])
        sentences.append(
            f"Whether averaging across people is safe cannot be told{_where(unknown, total)}: {why}."
        )
    return " ".join(sentences)


def _form(summary: list[Row]) -> str:
    row = summary[0]
    if row["share_exponential"] is None:
        return f"Power or exponential cannot be told: {row['reason']}."
    if row["clear"]:
        other = "power" if row["favours"] == "exponential" else "exponential"
        lead = f"Individual curves favour the {row['favours']} over the {other}"
    else:
        lead = "Individual curves do not settle power or exponential"
    return (
        f"{lead}: the exponential fits better in {row['exponential']:,} of "
        f"{counted(row['exponential'] + row['power'], 'curve')}, or "
        f"{percent(row['share_exponential'])} (95% interval {_interval(row)})"
        + (f", but {row['reason']}." if row["reason"] else ".")
        + f" Power curves with this much noise would give about {percent(row['share_if_power'])}."
        * (row["share_if_power"] is not None and not row["reason"])
    )


def _reversals(summary: list[Row]) -> Iterator[str]:
    means = [row for row in summary if row["method"] == "arithmetic" and row["task"] is not None]
    for form, other in (("power", "exponential"), ("exponential", "power")):
        if rows := [row for row in means if row["reverses"] and row["favours"] == form]:
            where = _where(rows, len(means)).replace("in any task", "in every task")
            yield (
                f"Averaging reverses the verdict{where}: the arithmetic mean favours the {form}, "
                f"while most of the curves in it favour the {other}."
            )


def _interval(row: Row) -> str:
    return f"{percent(row['share_low'])} to {percent(row['share_high'])}"


def _panels(section: Section, table: pa.Table, name: str, caption: str, draw: figures.Draw) -> None:
    """A figure with a panel for each of the first tasks and groups in `table`."""
    ids = [column for column in ("task", "group") if column in table.column_names]
    grouped = table.group_by(ids, use_threads=False).aggregate(
        [(column, "list") for column in table.column_names if column not in ids]
    )
    if len(grouped) > MAX_PANELS:
        caption += f" The first {MAX_PANELS} of {len(grouped):,} panels are shown."
    grouped = grouped.rename_columns([n.removesuffix("_list") for n in grouped.column_names])
    section.figure(name, caption, partial(draw, grouped[:MAX_PANELS].to_pylist()))


def _linearity(section: Section, averages: Table, linearity: list[Row]) -> None:
    section.table(
        "The linearity test. The statistic is the variance of people's bends against the mean, "
        "over that expected from noise. Power is roughly the chance of an alarm had the "
        "learning rates spanned a factor of ten.",
        ["Task", "Averaging is", "Because", "People", "Cut to", "Statistic", "p", "Power"],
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
                percent(row["power"]),
            ]
            for row in linearity
        ),
        labels=3,
    )
    plotted = averages.side("against_mean").to_arrow()
    if not len(plotted):
        section.left_out("The plot of curves against their mean", linearity[0]["reason"])
        return
    _panels(
        section,
        plotted,
        "averaging_linearity",
        "Each person against the mean curve (Heathcote & Brown's Figure 4): binned values as "
        "dots, their quadratic trend as a line. Straight lines mean that people differ only in level "
        f"and scale. Where there are over {MOST_PLOTTED} people, that many are drawn at random.",
        figures.against_mean,
    )


def _forms(section: Section, averages: Table, summary: list[Row]) -> None:
    decided = [row for row in summary if row["share_exponential"] is not None]
    if not decided:
        section.left_out("The comparison of power and exponential", summary[0]["reason"])
        return
    table = pa.Table.from_pylist(decided)
    _panels(
        section,
        table,
        "averaging_shares",
        "The share of curves that the exponential fits better than the power, with 95% intervals "
        "(Heathcote & Brown's Figures 2 and 3). A task has one mean across people, so that lies "
        "at 0 or 100%. Crosses mark averaging that reverses the majority. The bar on the top "
        "line is the share that power curves with this much noise would give.",
        figures.shares,
    )
    _panels(
        section,
        table,
        "averaging_r_squared",
        "Mean R² of the two fits. Any averaging raises it by removing noise, so a high R² does "
        "not show that a form is right.",
        figures.r_squared,
    )
    if len(means := averages.side("mean_curve").to_arrow()):
        caption = "The arithmetic mean across people, and its two fits."
        _panels(section, means, "averaging_means", caption, figures.mean_curves)
    extra = averages.provenance.settings["average.extra_models"]
    section.table(
        "Power against exponential under each kind of averaging. The share leaves out curves "
        "that favour neither."
        + " A four-parameter model is best where its BIC is lowest."
        * bool(extra),
        [
            *["Task", "Averaging", "Favours", "Curves", "Exponential", "95% interval"],
            *["R², exponential", "R², power", *(f"Best: {model}" for model in extra)],
        ],
        (
            [
                cohort_name(row),
                kind_name(row, widths=True),
                _favours(row),
                number(row["curves"]),
                percent(row["share_exponential"]),
                _interval(row) if row["exponential"] + row["power"] > 1 else MISSING,
                fixed(row["r_squared_exponential"], 3),
                fixed(row["r_squared_power"], 3),
                *(number(row[f"best_{model}"]) for model in extra),
            ]
            for row in summary
            if row["curves"]
        ),
        labels=3,
    )
    unfitted = defaultdict(list)
    for row in summary:
        if not row["curves"] and row["task"] is not None:
            unfitted[kind_name(row)].append(row)
    for kind, rows in unfitted.items():
        names = listed(map(cohort_name, rows))
        section.left_out(f"{kind} ({names})", f"in {cohort_name(rows[0])}, {rows[0]['reason']}")


def _favours(row: Row) -> str:
    if row["favours"] in (None, "neither"):
        return "neither"
    return (
        row["favours"]
        + " (unclear)" * (row["clear"] is False)
        + " (reversed)" * bool(row["reverses"])
    )


def _spread(section: Section, spread: list[Row]) -> None:
    if not any(row["identified"] for row in spread):
        section.left_out("The spread of rates", spread[0]["reason"])
        return
    section.table(
        "Rates and asymptote-to-scale ratios of the exponential fits that identify an asymptote. "
        "Rates that span a factor of ten can make a mean of exponentials look like a power; noise "
        f"widens the span of estimates. Above a ratio of about {GEOMETRIC_LIMIT}, a geometric "
        "mean is no cure.",
        [
            *["Task", "Geometric mean", "Curves", "Median rate", "10th to 90th percentile"],
            *["Factor", "Median ratio", f"Over {GEOMETRIC_LIMIT}"],
        ],
        (
            [
                cohort_name(row),
                {True: "may help", False: "no cure", None: MISSING}[row["geometric_may_help"]]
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
    }.get(floor, f"at or above {floor}")
    section.paragraph(
        "Following Heathcote & Brown, each curve's raw, uncleaned values are numbered 1, 2, 3… and",
        f"fitted by least squares, with the asymptote held {held}.",
        cut,
        "Only whole blocks and windows are used.",
        f"The linearity test's level is {settings['average.alpha']}.",
        f"Smooths are of a random {facts['smoothed_curves']:,} of {facts['curves']:,} curves."
        * (facts["smoothed_curves"] < facts["curves"]),
    )
    left_out = defaultdict(list)
    for row in averages.side("skipped").to_arrow().to_pylist():
        left_out[row["reason"]].append(f"{row['participant']} in {row['task']}")
    for reason, names in left_out.items():
        section.paragraph(
            f"{reason.capitalize()}: {counted(len(names), 'curve')} ({listed(names)})."
        )
