"""What a part of the report holds. Everything is plain text: the page escapes it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from lcfit.reporting.style import Drawing


@dataclass(frozen=True)
class Chart:
    """A figure. Its file is STEM.NAME.svg, so `name` is one of ours, never a user's text."""

    name: str
    caption: str
    draw: Drawing


@dataclass(frozen=True)
class Listing:
    """A table of worded cells. The first `labels` columns are names; the rest align right."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int


@dataclass
class Section:
    """A heading and its content, in order. `findings` come first, and then any `command`."""

    heading: str
    findings: list[str] = field(default_factory=list)
    blocks: list[str | Chart | Listing] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)
    command: str = ""

    def paragraph(self, *sentences: str) -> None:
        self.blocks.append(" ".join(filter(None, sentences)))

    def figure(self, name: str, caption: str, draw: Drawing) -> None:
        """`draw` is called later, in lcfit's style, and returns the figure."""
        self.blocks.append(Chart(name, caption, draw))

    def table(
        self, caption: str, header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1
    ) -> None:
        """A long table scrolls, and the page cuts a very long one."""
        self.blocks.append(Listing(caption, header, list(rows), labels))

    def left_out(self, what: str, because: str) -> None:
        """Adds the line `WHAT: left out because BECAUSE.`"""
        self.omissions.append(f"{what}: left out because {because}.")

    def hand_over(self, answer: Section, figure: str, findings: list[str]) -> None:
        """Move these findings to an answer, with the figure of this name if there is one."""
        answer.findings += findings
        answer.blocks += [chart for chart in self.charts if chart.name == figure]
        self.findings = [finding for finding in self.findings if finding not in findings]
        self.blocks = [block for block in self.blocks if block not in answer.blocks]

    @property
    def charts(self) -> list[Chart]:
        return [block for block in self.blocks if isinstance(block, Chart)]


@dataclass
class Contents:
    """A page: a line on the study, the answers, the look-up's data, and the folded details."""

    study: str = ""
    answers: list[Section] = field(default_factory=list)
    lookup: dict[str, Any] | None = None
    details: list[Section] = field(default_factory=list)

    @property
    def charts(self) -> list[Chart]:
        return [chart for section in (*self.answers, *self.details) for chart in section.charts]

    @property
    def spoken(self) -> list[list[str]]:
        """Each question, and then its answer's paragraphs. A command to run is no answer."""
        told = [answer for answer in self.answers if answer.findings and not answer.command]
        return [["The study", self.study], *([own.heading, *own.findings] for own in told)]
