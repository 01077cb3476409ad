"""What `whystall run` with replay costs in time and memory, beside cachegrind.

Usage: bench_replay_overhead.py [--no-peer] [PROGRAM...]
"""
import sys

import workloads
from common import BUILD, WHYSTALL, Command, compare, have, print_table, run

CACHEGRIND = ["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes",
              "--trace-children=yes", "--cachegrind-out-file=/dev/null"]
USUAL = ["xz", "zstd", "sqlite3", "python3", "cc1", "pipeline", "2 s example", "10 s example"]


def main() -> None:
    commands = workloads.prepare()
    commands["pipeline"] = ["sh", "-c", "tr a-m n-z < words.txt | gzip | cksum"]
    commands["2 s example"] = [BUILD / "examples" / "branch"]
    commands["10 s example"] = [BUILD / "examples" / "chase_dram", "slow", "5"]
    names = [name for name in sys.argv[1:] if name != "--no-peer"]
    with_peer = "--no-peer" not in sys.argv and have("valgrind")
    rows = []
    for name in names or USUAL:
        command = commands[name]
        pair: dict[str, Command] = {
            "bare": command, "run": [WHYSTALL, "run", "--engine", "replay", "--", *command]}
        times = compare(pair, 3, workloads.FOLDER)
        bare, profiled = times["bare"].seconds, times["run"].seconds
        peer = run([*CACHEGRIND, *command], workloads.FOLDER, False).seconds if with_peer else None
        rows.append([name, times["bare"], profiled / bare, peer / profiled if peer else "-",
                     times["run"].peak_bytes >> 20, times["bare"].peak_bytes >> 20])
    print_table("Overhead of run, report included",
                ["program", "bare", "run / bare", "cachegrind / run", "largest process, MB",
                 "the program's own, MB"], rows)


if __name__ == "__main__":
    main()
