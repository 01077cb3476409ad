"""Each file gives the values in the expected.tsv beside it.

samples/ holds text written for these tests, a file for each layout; ../shared/captures holds real
output. The values of perf.data files are checked in test_perf_data.py.
"""
import csv
import itertools
from pathlib import Path
from typing import Any

import harness

# AMD's names for level 2, which the report shows under Intel's.
IDS = {
    "bad_speculation_mispredicts": "branch_mispredicts",
    "bad_speculation_pipeline_restarts": "machine_clears",
    "backend_bound_cpu": "core_bound",
    "backend_bound_memory": "memory_bound",
    "retiring_fastpath": "light_operations",
    "retiring_microcode": "heavy_operations",
    "frontend_bound_bandwidth": "fetch_bandwidth",
    "frontend_bound_latency": "fetch_latency",
}


def expectations(folder: Path) -> Any:
    with open(folder / "expected.tsv", newline="") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t")
                if not row["file"].startswith("perf-data/")]
    return itertools.groupby(rows, lambda row: row["file"])


class Captures(harness.Case):
    def check_event(self, report: Any, name: str, expected: str) -> None:
        [event] = [event for event in report["events"] if event["name"] == name]
        if expected.startswith("<"):
            self.assertIsNone(event["count"])
        else:
            self.assertEqual(event["count"], float(expected))

    def find_metric(self, path: Path, report: Any, name: str) -> Any:
        place, _, bare = name.rpartition("/")
        if not place or place.startswith("cpu_"):
            return report["metrics"][IDS.get(name, name)]
        timed = place[0].isdigit()
        by = "interval" if timed else "thread"
        [row] = [row for row in self.json("report", "--by", by, path)["rows"]
                 if (row["end"] == float(place) if timed else row["name"] == place)]
        return row["metrics"][bare]

    def check_metric(self, metric: Any, kind: str, name: str, expected: str) -> None:
        digits = len(expected.partition(".")[2])
        rounded = name.endswith(("ipc", "cpi"))
        tolerance = 0.51 * 10**-digits if rounded else 0.002 if kind == "metric" else 1e-9
        self.assertAlmostEqual(metric["value"], float(expected), delta=tolerance)
        if kind == "reported" and not rounded:
            self.assertEqual(metric["basis"], "reported")

    def check(self, path: Path, report: Any, key: str, expected: str) -> None:
        kind, _, name = key.partition(":")
        if kind == "event":
            self.check_event(report, name, expected)
        elif kind in ("metric", "reported"):
            self.check_metric(self.find_metric(path, report, name), kind, name, expected)
        elif kind == "counted":
            [event] = [event for event in report["events"] if event["name"] == name]
            self.assertAlmostEqual(event["counted_fraction"], float(expected))
        elif kind == "model":
            self.assertEqual(report["source"]["model"], expected)
        elif kind == "note":
            self.assertIn(expected, [note["id"] for note in report["notes"]])
        elif kind == "functions":
            self.assertEqual(len(report["functions"]), int(expected))
        elif kind == "threads":
            rows = self.json("report", "--by", "thread", path)["rows"]
            self.assertEqual(len(rows), int(expected))
        else:
            self.assertAlmostEqual(report[kind], float(expected))

    def check_folder(self, folder: Path) -> None:
        for file, rows in expectations(folder):
            with self.subTest(file):
                report = self.json("report", folder / file)
                for row in rows:
                    with self.subTest(file, key=row["key"]):
                        self.check(folder / file, report, row["key"], row["value"])

    def test_samples(self) -> None:
        self.check_folder(harness.SOURCE / "tests/import/samples")

    @harness.needs_shared
    def test_real_captures(self) -> None:
        self.check_folder(harness.SHARED / "captures")


if __name__ == "__main__":
    harness.main()
