"""The shape of learning: average curves, single curves, and how many pieces they take."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from lcfit.reporting import style
from lcfit.reporting.plot import MOST_VECTOR_POINTS, draw_traces
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import CRITERIA, MODELS, View, interval, p_is
from lcfit.reporting.wording import counted, fixed, listed, number, p_value, percent
from lcfit.stages.findings.traces import Trace

_SHARES = {
    "ar": "AR",
    "one_piece": "One piece",
    "piecewise": "Piecewise",
    "delta_one_piece": "Δ one piece",
    "delta_piecewise": "Δ piecewise",
}
_MANY_PIECES = 5
_NAMED_CURVES = 3


def shapes_section(view: View, shown: list[Trace]) -> Section:
    section = Section("The shape of learning")
    _progress(view, section)
    if view.has("mean_curves", section, "Average curves"):
        section.figure(
            "mean_curves",
            f"Average curves (dots), each with its best single {MODELS[view.settings.fit.model]} "
            "(line). Curves are cut to one length so that everyone counted is in every point. A "
            f"smooth average does not show that anyone's own curve is smooth.{view.shown_note}",
            partial(_draw_means, view),
        )
    if shown:
        section.figure(
            "examples",
            "Single curves and their fits"
            + (
                "."
                if len(shown) == len(view.inputs.study.curves)
                else ": a random sample, spread over tasks and numbers of pieces."
            ),
            partial(draw_traces, shown, len(view.tasks) > 1, 4 if len(shown) > 6 else 3),
        )
    if view.has("variance", section, "Variance explained"):
        _variance(view, section)
    if "model_tests" in view:
        _models(view, section)
    if view.has("noise", section, "Each learner's noise"):
        _noise(view, section)
    return section


def _progress(view: View, section: Section) -> None:
    first, last = (view.overall("estimates", measure=name) for name in ("raw_first", "raw_last"))
    improved, sentences = view.overall("estimates", measure="share_improved"), []
    if first:
        sentences.append(
            f"From the first tenth of practice to the last, the mean of "
            f"“{view.inputs.facts['scores']['score_column']}” went from {number(first['value'])} "
            f"to {number(last['value'])}."
        )
    if improved and improved["n"] > 1:
        span = "" if first else " from their first tenth to their last"
        count = round(improved["value"] * improved["n"])
        sentences.append(f"Of {improved['n']:,} curves, {count:,} improved{span}.")
    section.findings += [" ".join(sentences)] if sentences else []
    rows = [
        [*labels, *(interval(found.get((name,))) for name in ("raw_first", "raw_last"))]
        + [interval(found.get(("share_improved",)), percent)]
        for labels, found in view.pivot("estimates", "measure")
        if ("raw_first",) in found
    ]
    if rows:
        caption = "Mean raw scores at each end of the curves, with 95% intervals."
        view.table(section, caption, ["First tenth", "Last tenth", "Curves that improved"], rows)


def _draw_means(view: View) -> Figure:
    tasks = [task for task in view.shown_tasks if len(view.columns("mean_curves", task=task)["t"])]
    figure, grid = style.panels(max(len(tasks), 1), height=2.8)
    scales = view.inputs.study.kept.scales
    for axes, task in zip(grid, tasks, strict=False):
        fits = []
        for name, colour, where in list(view.lines(True)) or [("", style.PALETTE[0], {})]:
            mean = view.columns("mean_curves", task=task, **where)
            if not len(mean["t"]):
                continue
            dense = len(mean["t"]) > MOST_VECTOR_POINTS
            dots = {"color": colour if name else "#666666", "alpha": 0.6, "rasterized": dense}
            axes.plot(mean["t"], mean["value"], ".", ms=3, mew=0, **dots)
            quality = mean["r_squared"][0]
            fit = f"R² = {fixed(None if np.isnan(quality) else quality, 3)}, n = {mean['curves'][0]:,}"
            fits += axes.plot(mean["t"], mean["fitted"], color=colour, lw=2, zorder=3)
            fits[-1].set_label(f"{name}: {fit}" if name else fit)
        rising = not fits or fits[0].get_ydata()[-1] >= fits[0].get_ydata()[0]
        style.inset_legend(axes, "lower right" if rising else "upper right")
        axes.set(
            title=style.label(task) if len(view.tasks) > 1 else "",
            xlabel="Trial" if view.settings.fit.time == "trial" else "Scores completed",
            ylabel=f"Mean {scales[task]} score",
        )
    return figure


def _variance(view: View, section: Section) -> None:
    several, split = bool(view.inputs.rivals), "piece_counts" in view
    shares = {name: text for name, text in _SHARES.items() if split or "piecewise" not in name}
    rows = view.rows("variance")
    whole = view.overall("variance", model=view.settings.fit.model)
    if whole["one_piece"] is not None and whole["one_piece"] <= 1:
        section.findings.append(
            f"Beyond noise, a single {MODELS[whole['model']]} explains "
            f"{percent(whole['one_piece'], 1)} of the variance within curves"
            + (f", and pieces {percent(whole['piecewise'], 1)}." if split else ".")
        )
    values = [row[name] for row in rows for name in shares]
    view.table(
        section,
        "Percentage of the variance within curves that each description explains, once noise is "
        "subtracted and parameters are allowed for. AR predicts each score by the one before. Each "
        "Δ is the share explained of what the column before it leaves."
        + (" A dash: no variance is left beyond the noise." if None in values else "")
        + (
            " Noise is itself estimated, so a value can fall outside 0 to 100."
            if any(value is not None and not 0 <= value <= 1 for value in values)
            else ""
        ),
        ["Model"] * several + list(shares.values()),
        (
            view.labels(row) + [row["model"]] * several + [percent(row[name], 1) for name in shares]
            for row in rows
        ),
    )


def _models(view: View, section: Section) -> None:
    tests = view.rows("model_tests")
    for row in view.rows("model_tests", **view.everyone):
        better, worse = (row["model"], row["against"])[:: 1 if row["delta_aic"] > 0 else -1]
        section.findings.append(
            f"By AIC, the {MODELS[better]} fits better than the {MODELS[worse]} "
            f"(by {number(abs(row['delta_aic']))})."
        )
    view.table(
        section,
        "Models compared, each with its own chosen pieces, on the curves that all could fit. A "
        "positive ΔAIC favours the first. The likelihood-ratio test needs the second to be a special "
        "case of the first, and is approximate where they chose different pieces.",
        ["Model", "Against", "ΔAIC", "χ²", "df", "p"],
        (
            [*view.labels(row), row["model"], row["against"]]
            + [number(row[name]) for name in ("delta_aic", "chi_squared", "df")]
            + [p_value(row["log10_p"])]
            for row in tests
        ),
    )


def _noise(view: View, section: Section) -> None:
    rows = view.rows("noise")
    given = view.settings.select.noise_sigma != "auto"
    view.table(
        section,
        "Noise, as a standard deviation from second differences: the task's, and each learner's own. "
        "The likelihood criteria (AIC, AICc, BIC, spAICc) use the task's for everyone, so they split "
        "noisier learners too readily. p tests that second differences have mean zero.",
        ["Scale", "Task σ", *["σ given"] * given, "p", "Learners' σ: median", "middle 90%"],
        (
            [*view.labels(row), row["scale"], number(row["task_sigma"])]
            + [number(row["selection_sigma"])] * given
            + [p_value(row["log10_p"]), number(row["own_50"])]
            + [f"{number(row['own_5'])} to {number(row['own_95'])}"]
            for row in rows
        ),
    )
    if len(view.found.tables["curves"]) > len(view.tasks):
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
        axes.set(title=style.label(task) if len(view.tasks) > 1 else "", ylabel="Learners")
    return figure


def pieces_section(view: View, shown: list[Trace]) -> Section:
    section = Section("How many pieces?")
    if not view.has("piece_counts", section, "Pieces, transitions and durations"):
        return section
    criterion = view.settings.select.criterion
    section.findings.append(_split_finding(view, shown))
    section.paragraph(
        f"This report uses the {CRITERIA[criterion]} criterion.",
        f"The calibrated criterion is built to split a smooth curve at most "
        f"{number(100 * view.settings.select.alpha)}% of the time, under the study's own kind of "
        "noise. The others assume independent noise of one size, and often split smooth curves when "
        "it is not.",
    )
    counts = np.arange(1, min(_MANY_PIECES, max(view.columns("piece_counts")["n_pieces"])) + 1)
    rows = []
    for name, text in CRITERIA.items():
        curves = view.columns("piece_counts", criterion=name)["curves"]
        cells = np.add.reduceat(curves, counts - 1).tolist() if len(curves) else []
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


def _split_finding(view: View, shown: list[Trace]) -> str:
    split = view.overall("estimates", measure="share_split")
    smooth = view.overall("controls", measure="share_split", source="smooth")
    count, curves = round(split["value"] * split["n"]), view.overall("sizes")["curves"]
    control = f"{percent(smooth['value'])} of smooth curves with the same noise" if smooth else ""
    if curves == 1 and shown:
        starts = [number(trials[0].item()) for trials, _ in shown[0].pieces[1:]]
        return (
            (
                f"The curve changes course at trial {listed(starts)}."
                if starts
                else "One piece fits."
            )
            + (
                f" Against one smooth piece, {p_is(p_value(np.log10(shown[0].p_value)))}."
                if shown[0].p_value
                else ""
            )
            + (f" The same procedure splits {control}." if control else "")
        )
    among = counted(split["n"], "curve") + (" long enough to split" if split["n"] < curves else "")
    text = (
        f"Of {among}, {count:,} ({percent(split['value'])}) took more than one piece under the "
        f"{CRITERIA[view.settings.select.criterion]} criterion"
        + (f", against {control}." if control else ".")
    )
    if count and smooth and None not in (split["low"], smooth["high"]):
        clear = split["low"] > smooth["high"]
        text += (
            " That is more than noise explains." if clear else " Noise alone could explain that."
        )
    return text


def _draw_counts(view: View) -> Figure:
    tasks = [t for t in view.shown_tasks if len(view.columns("piece_counts", task=t)["share"])]
    figure, grid = style.panels(max(len(tasks), 1), sharey=True)
    key = {}
    for axes, task in zip(grid, tasks, strict=False):
        for (name, text), colour, marker in zip(
            CRITERIA.items(), style.PALETTE, "osD^v", strict=False
        ):
            counts = view.columns("piece_counts", task=task, criterion=name)
            used = name == view.settings.select.criterion
            look = {"lw": 2.5, "ms": 5, "zorder": 3} if used else {"lw": 1, "ms": 3}
            (key[text + " (used)" * used],) = axes.plot(
                counts["n_pieces"], counts["share"], marker=marker, color=colour, **look
            )
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.set(title=style.label(task) if len(view.tasks) > 1 else "", xlabel="Pieces")
    figure.supylabel("Share of curves")
    style.legend(figure, key, 5)
    return figure
