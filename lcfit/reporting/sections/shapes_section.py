"""The shape of learning: average curves, and how many pieces they take."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from lcfit.reporting import style
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import (
    CRITERION_NAMES,
    MODELS,
    SAME_STRETCH,
    View,
    interval,
    worded,
)
from lcfit.reporting.wording import counted, fixed, listed, number, p_value, percent

_SHARES = {
    "noise_share": "Noise",
    "ar": "Previous score",
    "one_piece": "One piece",
    "piecewise": "Piecewise",
    "delta_one_piece": "One piece over previous",
    "delta_piecewise": "Piecewise over one piece",
}
_MANY_PIECES = 5
_NAMED_CURVES = 3
_NAMED_TASKS = 4
_ENDS = {"raw_first": "First tenth", "raw_last": "Last tenth"}
_FEW_DOTS = 150
_LEGEND_ROOM = 0.12  # of a panel's height, for each line


def shapes_section(view: View) -> Section:
    section = Section("The shape of learning")
    _progress(view, section)
    if not view.lone and view.has("mean_curves", section, "Average curves"):
        section.figure(
            "mean_curves",
            f"Average curves (dots), each with its best single {MODELS[view.settings.fit.model]} "
            "(line). Curves, without their outliers, are cut to one length so that everyone "
            "counted is in every point. A smooth average does not show that anyone's own curve is "
            f"smooth.{view.shown_note}",
            partial(_draw_means, view),
        )
    if view.has("variance", section, "Variance explained"):
        _variance(view, section)
    if "model_tests" in view:
        _models(view, section)
    if view.has("noise", section, "Each learner's noise"):
        _noise(view, section)
    return section


def _progress(view: View, section: Section) -> None:
    improved, sentences, changes = view.overall("estimates", measure="share_improved"), [], []
    named = len(view.tasks) <= _NAMED_TASKS and "fitted_curves" not in view
    for task, name in view.task_names.items() if named else []:
        first, last = (view.overall("estimates", task=task, measure=end) for end in _ENDS)
        if first and last:
            where = f" in {name}" if len(view.tasks) > 1 else ""
            changes.append(f"from {number(first['value'])} to {number(last['value'])}{where}")
    if changes:
        sentences.append(
            "From the first tenth of practice to the last, the mean "
            f"{'score' if view.measured == 'score' else f'of {view.measured}'} went "
            f"{listed(changes)}."
        )
    if improved and improved["n"] > 1:
        span = "" if changes else " from their first tenth to their last"
        count = round(improved["value"] * improved["n"])
        many = "all" if count == improved["n"] else f"{count:,}"
        which = " that are long enough to compare" * (
            improved["n"] < view.overall("sizes")["curves"]
        )
        sentences.append(f"Of {improved['n']:,} curves{which}, {many} improved{span}.")
    section.findings += [" ".join(sentences)] if sentences else []
    columns = dict(_ENDS)
    if not view.lone:
        columns["share_improved"] = "Curves that improved"
    rows = [
        [*labels, *(interval(found.get((name,)), worded(name)) for name in columns)]
        for labels, found in view.pivot("estimates", "measure")
        if ("raw_first",) in found
    ]
    if rows:
        caption = "Mean raw scores at each end of the curves"
        caption += "." if view.lone else f", with 95% intervals. {SAME_STRETCH}"
        view.table(section, caption, list(columns.values()), rows)


def _draw_means(view: View) -> Figure:
    tasks = [task for task in view.shown_tasks if len(view.columns("mean_curves", task=task)["t"])]
    figure, grid = style.panels(max(len(tasks), 1), height=2.8)
    for axes, task in zip(grid, tasks, strict=False):
        rising = True
        drawn = view.inputs.study.kept.maps[task].inverse
        for name, colour, where in list(view.lines(True)) or [("", style.PALETTE[0], {})]:
            mean = view.columns("mean_curves", task=task, **where)
            if not len(mean["t"]):
                continue
            mean |= {column: drawn(mean[column]) for column in ("value", "fitted")}
            dense = len(mean["t"]) > style.MOST_VECTOR_POINTS
            dots, ink = (mean["t"], mean["value"], "."), colour if name else "#666666"
            size = 6 if len(mean["t"]) <= _FEW_DOTS else 3.5
            axes.plot(*dots, ms=size, mew=0, color=ink, alpha=0.7, rasterized=dense)
            quality = None if np.isnan(mean["r_squared"][0]) else mean["r_squared"][0]
            fit = f"R² = {fixed(quality, 3)}, n = {mean['curves'][0]:,}"
            text = f"{name}: {fit}" if name else fit
            axes.plot(mean["t"], mean["fitted"], color=colour, lw=2, zorder=3, label=text)
            rising = mean["fitted"][-1] >= mean["fitted"][0]
        low, high = axes.get_ylim()
        room = _LEGEND_ROOM * len(view.groups[: style.MAX_PANELS]) * (high - low)
        axes.set_yticks([tick for tick in axes.get_yticks() if low <= tick <= high])
        axes.set_ylim((low - room, high) if rising else (low, high + room))
        style.inset_legend(axes, "lower right" if rising else "upper right")
        axes.set(
            title=view.title(task),
            xlabel="Trial" if view.settings.fit.time == "trial" else "Scores completed",
            ylabel=style.label(f"Average {view.column}"),
        )
    return figure


def _variance(view: View, section: Section) -> None:
    several, split = bool(view.inputs.rivals), "likelihood_tests" in view
    shares = {name: text for name, text in _SHARES.items() if split or "piecewise" not in name}
    rows = view.rows("variance")
    whole = view.overall("variance", model=view.settings.fit.model)
    if whole["one_piece"] is not None:
        pieces = f", and the pieces explain {_explained(whole['piecewise'])}" if split else ""
        section.findings.append(
            f"Noise makes up {percent(whole['noise_share'])} of the variance within curves. Of the "
            f"rest, a single {MODELS[whole['model']]} explains "
            f"{_explained(whole['one_piece'])}{pieces}."
        )
    elif whole["noise_share"] is not None:
        section.findings.append(
            "Nearly all the variance within curves is noise from one score to the next, so their "
            "shapes say little."
        )
    values = [row[name] for row in rows for name in shares]
    view.table(
        section,
        "The share of the variance within curves that is noise, and the share of the rest that "
        "each description explains, allowing for its parameters. “Previous score” predicts each "
        "score by the one before (the paper's AR). The last columns are shares of what the simpler "
        "description leaves (its Δ). “None” means no better than the simpler description, or than "
        "the curve's mean."
        + (" A dash: too little is left beyond the noise to measure." if None in values else ""),
        (["Model"] if several else []) + list(shares.values()),
        (
            view.labels(row)
            + ([row["model"]] if several else [])
            + [_share(row[name]) for name in shares]
            for row in rows
        ),
    )


def _explained(share: float) -> str:
    if share >= 1:
        return "as much as can be measured"
    return "nothing measurable" if share <= 0 else percent(share)


def _share(share: float | None) -> str:
    """An estimate outside 0 to 1 is no share."""
    if share is not None and not 0 <= share <= 1:
        return "none" if share < 0 else "about 100%"
    return percent(share, 1)


def _models(view: View, section: Section) -> None:
    tests = view.rows("model_tests")
    for row in view.rows("model_tests", **view.everyone):
        better, worse = (row["model"], row["against"])[:: 1 if row["delta_aic"] > 0 else -1]
        section.findings.append(
            f"On the same pieces, by AIC, the {MODELS[better]} fits better than the "
            f"{MODELS[worse]} (by {number(abs(row['delta_aic']))})."
        )
    view.table(
        section,
        "Models compared on the same pieces, each fitted by least squares, in the curves that all "
        "could fit. A positive ΔAIC favours the first. The likelihood-ratio test needs the second "
        "to be a special case of the first. Both assume independent noise.",
        ["Model", "Against", "ΔAIC", "χ²", "df", "p"],
        (
            [*view.labels(row), row["model"], row["against"]]
            + [number(row[name]) for name in ("delta_aic", "chi_squared", "df")]
            + [p_value(row["log10_p"])]
            for row in tests
        ),
    )


def _noise(view: View, section: Section) -> None:
    columns = {"Scale": lambda row: row["scale"], "Task σ": lambda row: number(row["task_sigma"])}
    if view.settings.select.noise_sigma != "auto":
        columns["σ given"] = lambda row: number(row["selection_sigma"])
    columns["p"] = lambda row: p_value(row["log10_p"])
    caption = (
        "Noise, as a standard deviation from second differences. p tests that those have mean zero."
    )
    if several := len(view.found.tables["curves"]) > len(view.tasks):
        columns["Learners' σ: median"] = lambda row: number(row["own_50"])
        columns["middle 90%"] = lambda row: f"{number(row['own_5'])} to {number(row['own_95'])}"
        caption += (
            " AIC, AICc, BIC and spAICc use the task's σ for everyone, so they split noisier "
            "learners too readily."
        )
    rows = (
        [*view.labels(row), *(cell(row) for cell in columns.values())] for row in view.rows("noise")
    )
    view.table(section, caption, list(columns), rows)
    if several:
        caption = "Each learner's own noise, beside the task's (vertical line)."
        section.figure("noise", caption + view.shown_note, partial(_draw_noise, view))


def _draw_noise(view: View) -> Figure:
    figure, grid = style.panels(len(view.shown_tasks), height=1.7)
    for axes, task in zip(grid, view.shown_tasks, strict=True):
        own = view.select("curves", {"task": task})["own_sigma"].drop_null().to_numpy()
        axes.hist(own, min(40, len(own) // 3 + 3), histtype="stepfilled", color=style.PALETTE[5])
        if row := view.overall("noise", task=task):
            axes.axvline(row["task_sigma"], color=style.INK)
            axes.set_xlabel(f"Learner's σ ({row['scale']} score)")
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.set(title=view.title(task), ylabel="Learners")
    return figure


def pieces_section(view: View) -> Section:
    section = Section("How many pieces?")
    if not view.has("piece_counts", section, "Pieces, transitions and durations"):
        return section
    criterion = view.settings.select.criterion
    section.paragraph(
        f"This report uses the {CRITERION_NAMES[criterion]} criterion.",
        f"The calibrated criterion is built to split a smooth curve at most "
        f"{number(100 * view.settings.select.alpha)}% of the time, under the study's own kind of "
        "noise. The others assume independent noise of one size, and often split smooth curves.",
    )
    counts = np.arange(1, min(_MANY_PIECES, max(view.columns("piece_counts")["n_pieces"])) + 1)
    lines = [(text, {"criterion": name}) for name, text in CRITERION_NAMES.items()]
    used = CRITERION_NAMES[criterion]
    lines += [(f"{used}, {name}", {"criterion": criterion, "group": name}) for name in view.groups]
    rows = []
    for text, where in lines:
        if len(curves := view.columns("piece_counts", **where)["curves"]):
            cells = np.add.reduceat(curves, counts - 1).tolist()
            rows.append([text, *(f"{n:,} ({percent(n / sum(cells))})" for n in cells)])
    header = [counted(n, "piece") if n < _MANY_PIECES else f"{n} or more" for n in counts]
    caption = "Curves with each number of pieces, among those long enough for two."
    section.table(caption, ["Criterion", *header], rows)
    if len(view.inputs.study.splittable()) > _NAMED_CURVES:
        caption = f"Numbers of pieces under each criterion.{view.shown_note}"
        section.figure("piece_counts", caption, partial(_draw_counts, view))
    if view.has("likelihood_tests", section, "Likelihood-ratio tests"):
        view.table(
            section,
            "Likelihood-ratio tests of the chosen pieces against one. The Bonferroni correction is "
            "for every curve's choice among its numbers of pieces. The test assumes independent "
            "noise, and ignores the search for the transitions' positions, so it overstates the "
            "evidence: the smooth-curve control is the better guide.",
            ["χ²", "df", "p", "p, corrected"],
            (
                [*view.labels(row), number(row["chi_squared"]), number(row["df"])]
                + [p_value(row[name]) for name in ("log10_p", "log10_p_bonferroni")]
                for row in view.rows("likelihood_tests")
            ),
        )
    return section


def blurring_caveat(view: View) -> str:
    """For a verdict that averaging is safe, which rests on each curve's broad bend alone."""
    tests = view.inputs.side("averages", "linearity").to_arrow(["task", "safe_to_average"])
    safe = (row["task"] for row in tests.to_pylist() if row["safe_to_average"])
    if view.chance_splits or not any(map(view.often_split, safe)):
        return ""
    return " But many of those curves change course, and a mean blurs changes at different trials."


def one_piece_caveat(view: View) -> str:
    """For the verdict on power or exponential, if the study or a task has many split curves."""
    where = ""
    if not view.often_split():
        if not (tasks := [name for t, name in view.task_names.items() if view.often_split(t)]):
            return ""
        where = f" in {listed(tasks)}"
    curves = "a curve that has" if view.overall("sizes").get("curves") == 1 else "curves that have"
    instead = "" if "forms" in view else " Given the pooled table too, the report compares those."
    return (
        f"But{where} this comparison fits one piece to {curves} several, so it is not evidence "
        f"about the form of the pieces.{instead}"
    )


def _draw_counts(view: View) -> Figure:
    tasks = [t for t in view.shown_tasks if len(view.columns("piece_counts", task=t)["share"])]
    figure, grid = style.panels(max(len(tasks), 1), sharey=True)
    key = {}
    for axes, task in zip(grid, tasks, strict=False):
        for (name, text), colour, marker in zip(
            CRITERION_NAMES.items(), style.PALETTE, "osD^v", strict=False
        ):
            counts = view.columns("piece_counts", task=task, criterion=name)
            used = name == view.settings.select.criterion
            look = {"lw": 2.5, "ms": 5, "zorder": 3} if used else {"lw": 1, "ms": 3}
            (key[text + (" (used)" if used else "")],) = axes.plot(
                counts["n_pieces"], counts["share"], marker=marker, color=colour, **look
            )
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.set(title=view.title(task), xlabel="Pieces")
    figure.supylabel("Share of curves")
    style.legend(figure, key, 5)
    return figure
