"""The fixed cost of a profile, and what sampling costs a program of many short processes."""
import tempfile
from pathlib import Path

from common import WHYSTALL, Command, compare, have, print_table

WORKLOADS: dict[str, tuple[list[str], int]] = {
    "true": (["true"], 11),
    "2,000 processes": (["sh", "-c", "for i in $(seq 2000); do /bin/true; done"], 3),
}


def print_stat() -> None:
    rows = []
    choices: list[list[str]] = [[], ["-x,"], ["-e", "task-clock,page-faults"]]
    for options in choices:
        times = compare({"whystall": [WHYSTALL, "stat", *options, "--", "true"],
                         "perf": ["perf", "stat", *options, "--", "true"]}, 101, Path.cwd())
        rows.append([" ".join(["stat", *options, "-- true"]), *times.values(),
                     times["whystall"].seconds / times["perf"].seconds])
    print_table("whystall stat beside perf stat", ["command", "whystall", "perf", "ratio"], rows)


def main() -> None:
    if not have("perf"):
        return
    rows = []
    for name, (command, rounds) in WORKLOADS.items():
        commands: dict[str, Command] = {
            "alone": command,
            "whystall": [WHYSTALL, "run", "--", *command],
            "perf": ["perf", "record", "--no-bpf-event", "--", *command],
        }
        with tempfile.TemporaryDirectory() as folder:
            times = compare(commands, rounds, Path(folder))
        rows.append([name, *times.values(), times["whystall"].seconds / times["perf"].seconds,
                     times["whystall"].peak_bytes / 1e6])
    print_table("whystall run, report included, beside perf record",
                ["command", "alone", "whystall", "perf record", "ratio", "whystall MB"], rows)
    print_stat()


if __name__ == "__main__":
    main()
