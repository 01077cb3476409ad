"""whystall memory: its time, its latency beside an independent pointer chase, and its bandwidth
beside likwid-bench. Arguments choose among the parts: latency, one-core and all-cores."""
import json
import os
import platform
import re
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import BUILD, WHYSTALL, have, print_table, run

Survey = dict[str, Any]
Row = list[object]

LIMIT_SECONDS = {"--quick": 10, "full": 60}
LATENCY_TOLERANCE = 0.10
LEAST_BANDWIDTH_RATIO = 0.98
LIKWID_KERNELS = {"read": "load", "write": "store", "copy": "copy", "write_nt": "store_mem",
                  "copy_nt": "copy_mem"}
LIKWID_SECONDS = 0.4


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def survey_rows() -> tuple[Survey, list[Row]]:
    """The full survey, and how long it and the quick one took."""
    rows: list[Row] = []
    for name, limit in LIMIT_SECONDS.items():
        done = run([WHYSTALL, "memory", "--format", "json", *([] if name == "full" else [name])])
        survey: Survey = json.loads(done.stdout)
        notes = " ".join(note["id"] for note in survey["notes"])
        rows.append([name, done.seconds, limit, done.peak_bytes >> 20, notes,
                     verdict(done.seconds <= limit)])
    return survey, rows


def plateau_points(survey: Survey) -> list[tuple[str, dict[str, float]]]:
    """A point well inside each cache, and the largest. On a slope between two levels, the latency
    depends on which physical pages a process happens to get."""
    curve: list[dict[str, float]] = survey["latency"]
    points = [(level["name"], [point for point in curve if point["bytes"] <= inside][-1])
              for level in survey["levels"] if (inside := (level["bytes"] or 0) / 4) >= 4096]
    return [*points, ("DRAM", curve[-1])]


def latency_rows(survey: Survey) -> list[Row]:
    chase = BUILD / "bench" / "memory_chase"
    cpu = str(min(os.sched_getaffinity(0)))
    keys = {"huge": "ns", "small": "small_page_ns"} if survey["huge_pages"] else {"small": "ns"}
    rows: list[Row] = []
    for name, point in plateau_points(survey):
        for pages, key in keys.items():
            command = ["taskset", "-c", cpu, str(chase), f"{point['bytes']:.0f}", pages]
            peer = statistics.median(float(run(command).stdout) for _ in range(3))
            ratio = point[key] / peer
            rows.append([name, int(point["bytes"]) >> 10, pages, float(point[key]), peer, ratio,
                         verdict(abs(ratio - 1) <= LATENCY_TOLERANCE)])
    return rows


def likwid_kernels(access: str) -> list[str]:
    """likwid-bench's kernels for the same job, in each vector width that this processor has."""
    suffixes = [""]
    if platform.machine() == "x86_64":
        flags = Path("/proc/cpuinfo").read_text().split()
        suffixes = [suffix for suffix, flag in
                    {"_sse": "sse2", "_avx": "avx", "_avx512": "avx512f"}.items() if flag in flags]
    known = run(["likwid-bench", "-a"]).stdout.split()
    return [name for suffix in suffixes if (name := LIKWID_KERNELS[access] + suffix) in known]


def likwid_rate(kernel: str, cores: int, size: int, expected: float) -> float:
    """With huge pages, as whystall has."""
    laps = max(round(LIKWID_SECONDS * expected / size), 3)
    output = run(["env", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1", "likwid-bench", "-t", kernel,
                  "-i", str(laps), "-w", f"N:{size // 1000}kB:{cores}"]).stdout
    return float(re.findall(r"^MByte/s:\s*(\S+)", output, re.MULTILINE)[0]) * 1e6


def bandwidth_rows(survey: Survey, cores: int) -> list[Row]:
    rows: list[Row] = []
    for peak in survey["bandwidth"]:
        kernels, ours = likwid_kernels(peak["access"]), peak["bytes_per_second"]
        if peak["cores"] != cores or not kernels or not ours:
            continue
        rate, kernel = max((likwid_rate(kernel, cores, int(survey["stream_bytes"]), ours), kernel)
                           for kernel in kernels)
        rows.append([peak["access"], cores, ours / 1e9, peak["kernel"], rate / 1e9, kernel,
                     ours / rate, verdict(ours >= LEAST_BANDWIDTH_RATIO * rate)])
    return rows


def main() -> None:
    parts = sys.argv[1:] or ["latency", "one-core", "all-cores"]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        survey, rows = survey_rows()
        print_table("whystall memory", ["run", "seconds", "limit", "MB", "notes", "goal"], rows)
        if "latency" in parts:
            latencies = latency_rows(survey)
            print_table("Latency beside an independent chase, in ns",
                        ["level", "KB", "pages", "whystall", "chase", "ratio", "goal"], latencies)
            rows += latencies
    counts = {count for part, count in {"one-core": 1, "all-cores": survey["cores"]}.items()
              if part in parts}
    if counts and have("likwid-bench"):
        peaks = [row for cores in sorted(counts) for row in bandwidth_rows(survey, cores)]
        print_table("Peak bandwidth beside likwid-bench's best kernel, in GB/s",
                    ["access", "cores", "whystall", "with", "likwid", "with", "ratio", "goal"],
                    peaks)
        rows += peaks
    sys.exit(any(row[-1] == verdict(False) for row in rows))


if __name__ == "__main__":
    main()
