"""The account of the data: what was read, skipped and removed, and why."""

from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import View
from lcfit.reporting.wording import counted, listed, number, percent, span


def data_section(view: View) -> Section:
    section = Section("The data")
    section.paragraph(_reading(view), *rows_left_out(view), *scores_left_out(view))
    if whole := view.overall("sizes"):
        left_out = sum(row["curves"] for row in view.rows("skipped_curves"))
        groups = view.inputs.strata.all_groups
        lengths = span([whole["shortest"], whole["longest"]])
        section.findings.append(
            f"{counted(whole['participants'], 'learner')}"
            + (f" in {len(groups):,} groups" if len(groups) > 1 else "")
            + f" gave {counted(whole['curves'], 'curve')}"
            + (f" in {len(view.tasks):,} tasks," if len(view.tasks) > 1 else "")
            + f" of {lengths} usable scores."
            + (f" {counted(left_out, 'curve')} could not be fitted." if left_out else "")
        )
        names = {
            "participants": "People",
            "curves": "Curves",
            "scores": "Scores",
            "outliers": "Outliers",
            "kept": "Used",
            "shortest": "Shortest",
            "median_length": "Median",
            "longest": "Longest",
        }
        rows = ([*view.labels(row), *(number(row[n]) for n in names)] for row in view.rows("sizes"))
        caption = "The study. A curve is one learner in one task; its length counts scores used."
        view.table(section, caption, list(names.values()), rows)
    if skipped := view.rows("skipped_curves"):
        section.table(
            "Curves that were left out. STEM.skipped.parquet, beside each table, names them.",
            ["From table", "Reason", "Curves"],
            ([row["table"], row["reason"], number(row["curves"])] for row in skipped),
            labels=2,
        )
    return section


def _reading(view: View) -> str:
    facts = view.inputs.facts["scores"]
    return (
        f"lcfit read {counted(facts['rows_read'], _unit(view))} from "
        f"{counted(facts['files'], 'file')}, and found {counted(facts['scores'], 'score')}."
    )


def _unit(view: View) -> str:
    return "row" if view.settings.input.layout == "long" else "cell"


def _condition(rule: str) -> str:
    """A `--where` rule in words."""
    column, _, value = rule.partition("=")
    verb = "matched" if "*" in value else "was"
    if not column.endswith("!"):
        return f"“{column}” {verb} {value or 'empty'}"
    return f"“{column[:-1]}” {'did not match' if '*' in value else 'was not'} {value or 'empty'}"


def rows_left_out(view: View) -> list[str]:
    """What reading left out, in the words of the Methods too."""
    facts, given, sentences = view.inputs.facts["scores"], view.settings.input, []
    if given.where:
        sentences.append(
            f"Of {counted(facts['rows_read'], _unit(view))}, only those in which "
            f"{listed(map(_condition, given.where), len(given.where))} were used, which excluded "
            f"{facts['rows_filtered']:,}."
        )
    if given.missing:
        sentences.append(
            f"Values of {listed(given.missing, len(given.missing))} counted as missing."
        )
    if facts["rows_missing"]:
        sentences.append(
            f"We excluded {counted(facts['rows_missing'], _unit(view))} with no score."
        )
    return sentences


def scores_left_out(view: View) -> list[str]:
    """What `clean` left out, in the words of the Methods too."""
    facts, rules = view.inputs.facts, view.settings.clean
    if "clean" not in facts:
        return ["No outliers were removed."] if "fits" in facts else []
    clean, few = facts["clean"], facts["normalized"]["few_valued"]
    walks = [t["walk_variance"] for t in clean["tasks"].values() if t["walk_variance"] is not None]
    sentences = ["No outliers were removed."]
    if walks and rules.outlier_prior:
        share = percent(clean["outliers"] / facts["scores"]["scores"], 1)
        spared = (
            f", sparing each curve's first {rules.protect_first}" if rules.protect_first else ""
        )
        sentences = [
            f"We removed {counted(clean['outliers'], 'score')} ({share}) whose probability of "
            f"being an outlier exceeded {rules.threshold:g} under a random walk (variance "
            f"{span(walks)}) mixed with Gaussian outliers (prior {rules.outlier_prior:g}, mean "
            f"{number(rules.outlier_mean)}, variance {rules.outlier_variance:g}){spared}."
        ]
        if few:
            names = listed(view.task_names.get(task, task) for task in few)
            sentences.append(f"Scores in {names} took under 10 values, and were not screened.")
    elif few and rules.outlier_prior:
        sentences = ["No outliers were removed, as the scores took under 10 different values."]
    if count := clean["in_short_curves"]:
        sentences.append(
            f"Curves with under {rules.min_length:,} scores were excluded from the piecewise fits "
            f"({counted(count, 'score')})."
        )
    if count := clean["beyond_max_length"]:
        sentences.append(
            f"The piecewise fits stopped at {rules.max_length:,} scores, which excluded {count:,}."
        )
    return sentences
