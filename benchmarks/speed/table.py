"""The one table: each figure, what stands beside it, and whether it meets its target."""

from dataclasses import dataclass

from tools import Cost

_HEAD = ("Where", "What", "Command", "API", "MCP", "Peak memory", "Beside", "Target", "Result")


@dataclass
class Target:
    words: str
    is_met: bool


@dataclass
class Row:
    where: str
    what: str
    #: That of the command, or a figure in words where it is no time.
    cost: Cost | str
    beside: str = ""
    target: Target | None = None
    api: float | None = None
    mcp: float | None = None

    def cells(self) -> list[str]:
        figure, peak = self.cost, ""
        if isinstance(self.cost, Cost):
            figure, peak = duration(self.cost.seconds), size(self.cost.peak) if self.cost.peak else ""
        calls = ["" if seconds is None else duration(seconds) for seconds in (self.api, self.mcp)]
        verdict = [self.target.words, "met" if self.target.is_met else "missed"] if self.target else ["", ""]
        return [self.where, self.what, figure, *calls, peak, self.beside, *verdict]


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def size(amount: float) -> str:
    return f"{amount / 1e6:,.{0 if amount >= 1e7 else 1}f} MB" if amount >= 1e6 else f"{amount / 1e3:.0f} KB"


def within(cost: Cost, most: float, words: str) -> Target:
    return Target(f"{words}: {duration(most)}", cost.seconds <= most)


def line(cells: list[str] | tuple[str, ...]) -> str:
    return f"| {' | '.join(cells)} |"


def markdown(rows: list[Row]) -> str:
    rule = ["---", "---", "--:", "--:", "--:", "--:", "---", "---", "---"]
    verdicts = [row.target.is_met for row in rows if row.target]
    lines = map(line, [_HEAD, rule, *(row.cells() for row in rows)])
    return "\n".join([*lines, "", f"{sum(verdicts)} targets are met, and {verdicts.count(False)} missed."])
