"""How fast reports and merges are, and how well diff tells a change from noise."""
import json
import os
import sys
import tempfile
from pathlib import Path

from common import BUILD, WHYSTALL, Command, compare, have, print_table, run

WORKLOAD = [sys.executable, "-c",
            "d = {i * 7919 % 1000003: str(i) for i in range(2 * 10**6)}; sorted(d.items())"]
RANKS = 1000
RERUNS = 20


def profile(path: Path, command: Command, *options: str) -> Path:
    run([WHYSTALL, "run", *options, "-o", path, "--", *command], keep_stdout=False)
    return path


def time_reports(folder: Path, usual: Path) -> None:
    commands: dict[str, Command] = {
        f"whystall report --format {name}": [WHYSTALL, "report", "--format", name, usual]
        for name in ("text", "json", "csv", "folded")}
    commands["whystall report --by line"] = [WHYSTALL, "report", "--by", "line", usual]
    commands["whystall diff"] = [WHYSTALL, "diff", usual, usual]
    commands["whystall explain METRIC FILE"] = [WHYSTALL, "explain", "mem_latency", usual]
    for term in ("mem_latency", "skid", "SW_PREFETCH_ACCESS.NTA"):
        commands[f"whystall explain {term}"] = [WHYSTALL, "explain", term]
    if have("perf"):
        data = folder / "perf.data"
        run(["perf", "record", "--no-bpf-event", "-e", "cpu-clock", "-o", data, *WORKLOAD])
        commands["perf report"] = ["perf", "report", "--stdio", "-i", data]
        commands["perf diff"] = ["perf", "diff", data, data]
    print_table("Reports on a run of Python", ["command", "median"],
                list(compare(commands, rounds=11).items()))


def time_merge(folder: Path, usual: Path) -> None:
    ranks = [folder / f"rank.{rank}.stall" for rank in range(RANKS)]
    for rank in ranks:
        os.link(usual, rank)
    timings = compare({by: [WHYSTALL, "report", "--by", by, *ranks] for by in ("function", "rank")},
                      rounds=1)
    print_table(f"Merging {RANKS:,} profiles of {usual.stat().st_size // 1000} kB",
                ["--by", "seconds", "peak MB"],
                [(by, each.seconds, each.peak_bytes / 1e6) for by, each in timings.items()])


def is_flagged(old: Path, new: Path) -> bool:
    return bool(json.loads(run([WHYSTALL, "diff", "--format", "json", old, new]).stdout)["changed"])


def judge_diff(folder: Path) -> None:
    examples = sorted(path for path in (BUILD / "examples").iterdir()
                      if path.is_file() and os.access(path, os.X_OK))
    missed = [example.name for example in examples if not is_flagged(
        *(profile(folder / twin, [example, twin]) for twin in ("slow", "fixed")))]
    reruns = [profile(folder / f"rerun{i}", WORKLOAD) for i in range(RERUNS + 1)]
    false_alarms = sum(map(is_flagged, reruns, reruns[1:]))
    print_table("What diff flags, from single runs", ["pairs", "flagged", "missed"],
                [("an example and its twin", f"{len(examples) - len(missed)} of {len(examples)}",
                  ", ".join(missed)),
                 ("identical reruns", f"{false_alarms} of {RERUNS}", "")])


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        usual = profile(folder / "usual.stall", WORKLOAD)
        time_reports(folder, usual)
        time_merge(folder, usual)
        judge_diff(folder)


if __name__ == "__main__":
    main()
