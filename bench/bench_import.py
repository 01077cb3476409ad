"""How fast perf stat's interval logs are read and reported, and in how much memory.

The peer, toplev --import, is in no distribution and is not run here. The target is 50 times its
30,000 lines a second.
"""
import json
import random
import tempfile
from pathlib import Path

from common import SOURCE, WHYSTALL, Command, compare, print_table, run

TARGET_LINES_PER_SECOND = 1_500_000
TOPDOWN = {"topdown-retiring": 0.3, "topdown-bad-spec": 0.1, "topdown-fe-bound": 0.2,
           "topdown-be-bound": 0.4, "topdown-heavy-ops": 0.05, "topdown-br-mispredict": 0.08,
           "topdown-fetch-lat": 0.12, "topdown-mem-bound": 0.25}
CYCLES = 300_000_000


def events() -> dict[str, float]:
    """89 events of a level-3 capture, with their counts in one interval."""
    counts = {"slots": 6.0 * CYCLES, "cycles": 1.0 * CYCLES, "instructions": 1.5 * CYCLES}
    counts |= {name: share * 6 * CYCLES for name, share in TOPDOWN.items()}
    for model in ("goldencove", "icelake", "skylake"):
        for line in (SOURCE / f"models/cpu/{model}.ini").read_text().splitlines():
            name, _, words = line.partition("=")
            if words.startswith("event=") and "PERF_METRICS" not in name and len(counts) < 89:
                counts.setdefault(name, CYCLES / 20)
    return counts


def write_log(path: Path, intervals: int, cpus: int) -> tuple[int, int]:
    """Returns the number of lines and the total of the cycles."""
    chance = random.Random(1)
    labels = [f"CPU{cpu}," for cpu in range(cpus)] or [""]
    counts = events()
    total = 0
    with path.open("w") as log:
        for interval in range(1, intervals + 1):
            time = f"{interval / 10 + chance.random() / 1e4:16.9f}"
            for name, mean in counts.items():
                for label in labels:
                    count = int(mean * (0.99 + chance.random() / 50))
                    total += count if name == "cycles" else 0
                    log.write(f"{time},{label}{count},,{name},25061184,25.03,,\n")
    return intervals * len(counts) * len(labels), total


def measure(path: Path, intervals: int, cpus: int) -> list[object]:
    lines, cycles = write_log(path, intervals, cpus)
    command: Command = [WHYSTALL, "report", "--format", "json", path]
    counts = {event["name"]: event["count"] for event in json.loads(run(command).stdout)["events"]}
    if counts["cycles"] != cycles:
        raise RuntimeError(f"read {counts['cycles']} cycles of {cycles}")
    timing = compare({"whystall": command})["whystall"]
    peak = run(["/usr/bin/time", "-f", "%M", *command], keep_stdout=False).stderr
    rate = lines / timing.seconds
    return [f"{intervals:,} intervals" + (f", {cpus} CPUs" if cpus else ""), f"{lines:,}",
            path.stat().st_size / 1e6, timing, rate / 1e6, int(peak) / 1024,
            "met" if rate >= TARGET_LINES_PER_SECOND else "MISSED"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(Path(folder) / "log.csv", intervals, cpus)
                for intervals, cpus in [(2_000, 0), (20_000, 0), (400, 64)]]
    print_table("perf stat -I -x, read and reported",
                ["log", "lines", "MB", "time", "M lines/s", "peak MiB", "1.5 M lines/s"], rows)


if __name__ == "__main__":
    main()
