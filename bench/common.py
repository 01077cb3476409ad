"""What the benchmarks share: where things are, fair timing, and tables."""
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
SHARED = SOURCE.parent / "shared"
BUILD = Path(os.environ.get("WHYSTALL_BUILD", SOURCE / "build")).resolve()
WHYSTALL = BUILD / "whystall"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Run:
    """One run of a command. The CPU time and peak memory cover the children that it waited for."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Timing:
    """Several runs of one command."""

    runs: Sequence[Run]

    @property
    def seconds(self) -> float:
        """The median elapsed time."""
        return statistics.median(each.seconds for each in self.runs)

    @property
    def cpu_seconds(self) -> float:
        """The median CPU time."""
        return statistics.median(each.cpu_seconds for each in self.runs)

    @property
    def peak_bytes(self) -> int:
        """The largest resident set; never below this script's own, which a child starts from."""
        return max(each.peak_bytes for each in self.runs)

    def __str__(self) -> str:
        times = [each.seconds for each in self.runs]
        return f"{self.seconds:.3g} s ({min(times):.3g} to {max(times):.3g})"


def run(command: Command, cwd: Path | None = None, keep_stdout: bool = True) -> Run:
    """Runs a command, and raises an error with its messages if it fails."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=cwd, stdin=subprocess.DEVNULL, stderr=err,
                                 stdout=out if keep_stdout else subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        stdout, stderr = (file.read().decode(errors="replace") for file in (out, err))
    if child.returncode != 0:
        raise RuntimeError(f"{command[0]} exited with {child.returncode}: {stderr}")
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, stdout, stderr)


def compare(commands: Mapping[str, Command], rounds: int = 5, cwd: Path | None = None,
            keep_stdout: bool = False) -> dict[str, Timing]:
    """Times the commands in turns, so that a noisy machine slows all alike."""
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    for turn in range(rounds):
        for name in reversed(runs) if turn % 2 else runs:
            runs[name].append(run(commands[name], cwd, keep_stdout))
    return {name: Timing(each) for name, each in runs.items()}


def have(program: str) -> bool:
    """Whether a peer is installed. Says so if it is not."""
    found = shutil.which(program) is not None
    if not found:
        print(f"Skipped: {program} is not installed.")
    return found


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints a Markdown table, with floats to three digits."""
    cells = [[f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row]
             for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n## {title}\n")
    for row in cells:
        print("|", " | ".join(map(str.ljust, row, widths)), "|", flush=True)
