"""Reports on perf.data files, beside perf report; and the memory that a 2 GB file takes."""
import json
import re
import struct
import sys
import tempfile
from pathlib import Path

from common import WHYSTALL, Command, compare, have, print_table, run

# Python and SQLite, so that the samples fall in an interpreter, libraries and the kernel.
WORK = """
import sqlite3, sys, time
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.executescript("PRAGMA synchronous=off; CREATE TABLE t (key PRIMARY KEY, value)")
while time.process_time() < {seconds}:
    table = {{i * 2654435761 % 2**32: str(i) for i in range(300000)}}
    sum(len(table[key]) for key in sorted(table))
    for key in list(table)[:5000]:
        database.execute("REPLACE INTO t VALUES (?, ?)", (key, table[key]))
"""
MEGABYTE = 1e6


def record(path: Path, seconds: float, period_ns: int, *options: str) -> None:
    run(["perf", "record", "-q", "--no-bpf-event", "-N", "-m", "1024", "-e", "cpu-clock", "-c",
         str(period_ns), *options, "-o", path, "--", sys.executable, "-c",
         WORK.format(seconds=seconds), path.with_suffix(".db")])


def our_totals(path: Path) -> tuple[int, int]:
    event = json.loads(run([WHYSTALL, "report", "--format", "json", path]).stdout)["events"][0]
    return event["samples"], event["count"]


def perf_totals(path: Path) -> tuple[int, int]:
    text = run(["perf", "report", "--stdio", "--no-children", "-g", "none", "-n", "--sort", "comm",
                "-i", path]).stdout
    return (sum(map(int, re.findall(r"(?m)^ +[\d.]+% +(\d+)", text))),
            int(re.findall(r"Event count \(approx.\): (\d+)", text)[0]))


def contest(job: str, path: Path, ours: Command, theirs: Command, target: int) -> list[object]:
    timings = compare({"whystall": [WHYSTALL, "report", *ours, path],
                       "perf": ["perf", "report", "--stdio", *theirs, "-i", path]}, rounds=3)
    us, peer = timings["whystall"], timings["perf"]
    totals = our_totals(path)
    return [job, totals[0], us, peer, peer.seconds / us.seconds, target, us.peak_bytes / MEGABYTE,
            peer.peak_bytes / MEGABYTE, "same" if totals == perf_totals(path) else "DIFFERENT"]


def repeat_records(source: Path, target: Path, size: float) -> None:
    """Writes the file with its records over and over, and its feature table moved to suit."""
    with source.open("rb") as old, target.open("wb") as new:
        header = bytearray(old.read(104))
        start, length = struct.unpack_from("QQ", header, 40)
        copies = int(size // length) + 1
        struct.pack_into("Q", header, 48, length * copies)
        new.write(header)
        for offset, count in [(104, start - 104)] + [(start, length)] * copies:
            old.seek(offset)
            for done in range(0, count, 1 << 20):
                new.write(old.read(min(1 << 20, count - done)))
        for _ in range(int.from_bytes(header[72:], "little").bit_count()):
            offset, count = struct.unpack("QQ", old.read(16))
            new.write(struct.pack("QQ", offset + length * (copies - 1), count))
        new.write(old.read())


def main() -> None:
    if not have("perf"):
        return
    with tempfile.TemporaryDirectory() as folder:
        flat, chains, lines, large = (Path(folder, name) for name in "abcd")
        record(flat, 48, 25_000)
        record(chains, 18, 25_000, "-g")
        record(lines, 2.5, 250_000)
        print_table(
            "perf.data, beside perf report",
            ["Report", "samples", "whystall", "perf", "times faster", "target", "whystall MB",
             "perf MB", "totals"],
            [contest("flat", flat, [], [], 3),
             contest("call chains", chains, ["--format", "folded"], [], 10),
             contest("by line", lines, ["--by", "line"], ["--sort", "srcline"], 10)])
        repeat_records(chains, large, 2e9)
        done = run([WHYSTALL, "report", "--format", "json", large])
        print_table("A large perf.data", ["MB", "samples", "seconds", "peak MB"],
                    [[round(large.stat().st_size / MEGABYTE),
                      json.loads(done.stdout)["events"][0]["samples"], done.seconds,
                      done.peak_bytes / MEGABYTE]])


if __name__ == "__main__":
    main()
