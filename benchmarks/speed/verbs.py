"""Times the cases on one project, with the tools taking turns, since machines drift."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cases
import corpus
import installs
from callers import Api, Mcp
from cases import Case
from table import Row, Target, duration, size, within
from tools import Cost, Git, SpkSnap, Tool, typical

FEW, MANY, VERY_MANY = 30, 10_000, 100_000


@dataclass
class Run:
    """What all sections of one run share."""

    scratch: Path
    program: Path
    #: Only the cases with one of these texts in their name are timed, if there are any.
    only: list[str]
    most_rounds: int

    def tool(self, name: str, files: int = FEW, program: Path | None = None) -> SpkSnap:
        return self._filled(SpkSnap(self.scratch / "work" / name, program or self.program), files)

    def git(self, files: int = FEW) -> Git:
        return self._filled(Git(self.scratch / "work/git"), files)

    def _filled(self, tool: Tool, files: int) -> Tool:
        tool.start_with(installs.project(self.scratch), installs.notes(self.scratch, files))
        tool.files = files
        tool.forget_history()
        return tool

    def wants(self, case: Case) -> bool:
        return not self.only or any(text in case.name for text in self.only)


def once(tool: Tool, case: Case, timed: Callable[[], Cost | float] | None = None) -> Cost | float:
    """One round. Without `timed`, it is of the tool's command."""
    case.before(tool)
    if timed:
        cost = timed()
    else:
        cost = (
            tool.time(case.git) if isinstance(tool, Git) else tool.time(case.command, case.event, case.status)
        )
    if case.restores and isinstance(tool, SpkSnap) and corpus.digest(tool.notes) != tool.good:
        raise SystemExit(f"{case.name} left other bytes in {tool.notes}")
    return cost


def add_history(tool: Tool, snapshots: int) -> None:
    """Each snapshot has 1% changed. The last two are named."""
    for name in [*[""] * (snapshots - 2), "old", "good"]:
        cases.change(tool)
        tool.settle()
        tool.save(name)
    if isinstance(tool, SpkSnap):
        tool.good = corpus.digest(tool.notes)


class Bench:
    def __init__(self, run: Run, where: str, ours: SpkSnap, git: Git, rounds: int) -> None:
        self._run, self._where, self._ours, self._git, self._rounds = run, where, ours, git, rounds
        self._status = 0.0
        small = run.tool("start")
        small.save()
        #: One of our starts is the time of a command that loads the store, and has next to nothing to do.
        self._start = typical(small.time("list") for _ in range(7)).seconds

    def rows(self, chosen: list[Case]) -> Iterator[Row]:
        with closing(Api(self._ours)) as api, closing(Mcp(self._ours)) as mcp:
            for case in filter(self._run.wants, chosen):
                yield self._row(case, api, mcp)

    def _rounds_of(self, case: Case) -> int:
        """A target that leaves little room gets more, where a round is short."""
        rounds = 1 if case.is_slow else self._rounds
        if self._ours.files == FEW and case.target in ("idle hook", "saving hook"):
            rounds = 3 * self._rounds
        elif self._ours.files > FEW and case.target in ("changed", "restore"):
            rounds = self._rounds + 2
        elif case.target == "first":
            rounds = self._rounds
        return min(rounds, self._run.most_rounds)

    def _row(self, case: Case, api: Api, mcp: Mcp) -> Row:
        ours, rounds = self._ours, self._rounds_of(case)
        costs, yardsticks, starts = [], [], []
        for _ in range(rounds):
            costs.append(once(ours, case))
            starts.append(ours.bare_start())
            if case.git:
                yardsticks.append(once(self._git, case))
        cost, git = typical(costs), typical(yardsticks).seconds if case.git else 0
        row = Row(self._where, case.name, cost, *self._verdict(case, cost, git, typical(starts).seconds))
        if case is cases.READING[0]:
            self._status = cost.seconds
        # Beside a very long time the start is nothing, so the other callers would only repeat it.
        if ours.counts_cpu or (case.is_slow and ours.files == VERY_MANY):
            return row

        def call_tool() -> float:
            return mcp.time(case.mcp.replace("{turn}", _newest_turn(ours)))

        calls = range(min(rounds, 2 if ours.files < VERY_MANY else 1))  # The first may have to load code.
        if case.api:
            row.api = min(once(ours, case, lambda: api.time(case.api)) for _ in calls)
        if case.mcp:
            row.mcp = min(once(ours, case, call_tool) for _ in calls)
        return row

    def _verdict(self, case: Case, cost: Cost, git: float, python: float) -> tuple[str, Target | None]:
        """What stands beside the time, and its target."""
        files, kind, beside = self._ours.files, case.target, f"git, {duration(git)}" if git else ""
        if files == FEW:
            if kind not in ("idle hook", "saving hook"):
                return beside, None
            most = 2.5 if kind == "idle hook" else 6
            return beside, within(cost, most * python, f"{most} Python starts")
        if kind == "status" and files == MANY and self._status:
            return f"`status`, {duration(self._status)}", within(cost, 2 * self._status, "twice `status`")
        if not (git and kind):
            return beside, None
        if share := {"first": 0.18, "restore": 0.7, "changed": 0.7 if files == MANY else 0.35}.get(kind):
            return beside, within(cost, share * git, f"{share} of git")
        if files == VERY_MANY and kind != "no project file":
            return beside, within(cost, git, "git")
        if kind in ("state", "idle hook", "saving hook") and 2 * self._start > 0.12:
            return beside, within(cost, 1.5 * git + 0.12, "1.5 of git + 0.12 s")
        return beside, within(cost, 1.5 * git + 2 * self._start, "1.5 of git + 2 starts")


def _newest_turn(tool: SpkSnap) -> str:
    """Just after a turn, its record is the newest."""
    return max((file.stem for file in tool.store.glob("records/*.record")), default="")


def measure(run: Run, files: int, *, longest: bool = False) -> Iterator[Row]:
    """At the largest size, the `longest` cases are a section of their own, to keep the usual run short."""
    where = "Spec Kit project" if files == FEW else f"{files:,} files"
    ours, git = run.tool("ours", files), run.git(files)
    bench = Bench(run, where, ours, git, rounds=1 if files == VERY_MANY else 3)
    yield from bench.rows([cases.FIRST])
    for tool in (ours, git):
        add_history(tool, 11)
    stores = [size(corpus.disk_use(tool.store, tool.base / "home")) for tool in (ours, git)]
    yield Row(where, "the store, with 12 snapshots", stores[0], f"git, {stores[1]}")
    chosen = [*cases.READING, *cases.RESTORING, *cases.ACCIDENTS, *cases.WRITING]
    if files == VERY_MANY:
        chosen = [case for case in chosen if _takes_long(case) == longest]
    yield from bench.rows(chosen)


def _takes_long(case: Case) -> bool:
    """Whether it is slow and has no counterpart, or is one for which git packs its whole history."""
    return case.is_slow and (not case.git or any(word in case.git for word in ("bundle", "fetch", "gc ")))


def beside_earlier(run: Run, program: Path) -> Iterator[Row]:
    """The everyday verbs, each beside the same one of an earlier release."""
    names = ("`status`, nothing changed", "`list`", "`diff --stat` of two snapshots", "`log PATH`")
    hook = Case("`hook`, nothing changed", "hook", before=lambda tool: tool.do("hook"))
    saving = Case("`hook`, 1% changed", "hook", before=cases.change)
    everyday = [case for case in cases.READING if case.name in names]
    everyday += [cases.RESTORE_SOME, cases.SAVE_CHANGES, cases.SAVE_NOTHING, cases.WRAP, hook, saving]
    for files, where, rounds in ((FEW, "Spec Kit project", 5), (MANY, f"{MANY:,} files", 3)):
        pair = [run.tool("ours", files), run.tool("earlier", files, program)]
        for case in [cases.FIRST, *everyday]:
            if run.wants(case):
                times = [[once(tool, case) for tool in pair] for _ in range(rounds)]
                cost, earlier = map(typical, zip(*times, strict=True))
                target = Target("no slower", cost.seconds <= earlier.seconds)
                yield Row(where, case.name, cost, f"the earlier release, {duration(earlier.seconds)}", target)
            for tool in pair if case is cases.FIRST else ():
                add_history(tool, 2)
    shutil.rmtree(run.scratch / "work/earlier")


def overall(rows: list[Row]) -> Iterator[Row]:
    """How time and memory grow with ten times the files, and which long commands show no progress."""
    timed = [row for row in rows if isinstance(row.cost, Cost)]
    many = {row.what: row.cost for row in reversed(timed) if row.where == f"{MANY:,} files"}
    very_many = [row for row in timed if row.where == f"{VERY_MANY:,} files" and row.what in many]
    for what, field in (("time", "seconds"), ("memory", "peak")) if very_many else ():
        growth = {row.what: getattr(row.cost, field) / getattr(many[row.what], field) for row in very_many}
        yield _worst(f"the most that {what} grows with ten times the files", growth, 10, "times")
    if silences := {f"{row.what} ({row.where})": row.cost.silence for row in timed}:
        yield _worst("the longest wait with no sign of progress", silences, 1, "s")


def _worst(what: str, figures: dict[str, float], most: float, unit: str) -> Row:
    names = sorted(figures, key=figures.__getitem__, reverse=True)
    over = [name for name in names if figures[name] > most]
    named = "; ".join(f"{name}: {figures[name]:.1f}" for name in over or names[:1])
    return Row("All", what, f"{figures[names[0]]:.1f} {unit}", named, Target(f"{most} {unit}", not over))
