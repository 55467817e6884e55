"""The shapes of study that are timed, and what each stage's command reads."""

# The arguments of `studies.simulated`, then settings.
SHAPES = {
    "One curve of 500": (1, 500, "csv", []),
    "200,000 curves of 30": (200_000, 30, "parquet", []),
    "5,000 curves of 5 to 2,000": (5000, 2000, "ragged", []),
    "1,000 files of 200": (1000, 200, "files", []),
    "CSV of 12 million dated rows": (24_000, 500, "csv", []),
    "5,000 rows of 500": (5000, 500, "rows", ["input.layout=rows"]),
    **{
        f"2,000 of 500, `{model}`": (2000, 500, "parquet", [f"fit.model={model}"])
        for model in ("power4", "power3", "exponential", "apex")
    },
    "2,000 of 400, `time: trial`": (2000, 500, "gaps", ["fit.time=trial"]),
    "2,000 of 500, σ = 0.1": (2000, 500, "parquet", 1, 0.1, []),
    "2,000 of 500, σ = 0.01": (2000, 500, "parquet", 1, 0.01, []),
}

CROWDS = {
    "1,000 tasks of 5 curves of 100": (5000, 100, "parquet", 1000, []),
    "1,000 groups of 5 curves of 100": (5000, 100, "groups", ["input.group=group"]),
}

# The stages whose tables each reads; with none, the study's files.
NEEDS = {
    "normalize": [],
    "clean": ["normalize"],
    "fit": ["clean"],
    "select": ["clean", "fit"],
    "transitions": ["clean", "select"],
    "average": ["normalize"],
    "pool": ["normalize"],
    "forecast": ["clean", "select"],
    "report": ["clean", "fit", "select", "transitions", "average", "pool"],
    "plot": ["clean", "select"],
    "show": ["select"],
}


def with_needs(stages):
    """These stages and all that they depend on, in order."""
    wanted = set(stages)
    for stage in reversed(NEEDS):
        if stage in wanted:
            wanted.update(NEEDS[stage])
    return [stage for stage in NEEDS if stage in wanted]


def stage_words(stage, files, folder):
    """The command for a stage, among tables in `folder` that are named for their stages."""
    inputs = [folder / f"{need}.parquet" for need in NEEDS[stage]] or files
    output = {"report": "report.html", "plot": "curves.png"}.get(stage, f"{stage}.parquet")
    return [stage, *inputs, *(["--csv"] if stage == "show" else ["-o", folder / output]), "-q"]
