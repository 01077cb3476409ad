"""--vendor-data in each command, on small made-up checkouts."""
import shutil
from pathlib import Path
from typing import Any

import harness
from comparison import describe

CHECKOUTS = harness.SOURCE / "tests/fuzz/vendor"
INTEL_COUNTS = {"cycles": 1000, "LOST.FRONT": 800, "cpu/LOST.FRONT,cmask=4/": 150,
                "LOST.BACK": 2400, "LOST.BACK:c4": 500, "LOADS.FAR": 10}
EVENTS = "EXA/events/example_core.json"
METRICS = "EXA/metrics/example_metrics.json"


class VendorData(harness.Case):
    def capture(self, counts: dict[str, int]) -> Path:
        """As perf stat prints the counts, in millions, of a run of two seconds."""
        lines = [f"{count * 10**6:>20}      {name}\n" for name, count in counts.items()]
        path = self.folder / "stat.txt"
        path.write_text(f" Performance counter stats for 'solver':\n\n{''.join(lines)}\n"
                        "   2.0 seconds time elapsed\n\n   2.0 seconds user\n   0.0 seconds sys\n")
        return path

    def metrics(self, folder: Path, counts: dict[str, int], cpu: str = "example") -> Any:
        return self.json("report", "--all", "--vendor-data", folder, "--cpu", cpu,
                         self.capture(counts))["metrics"]

    def assert_values(self, metrics: Any, **values: float) -> None:
        for id, value in values.items():
            self.assertAlmostEqual(metrics[id]["value"], value, msg=id)

    def copy(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return Path(shutil.copytree(CHECKOUTS / name, self.folder / name))

    def refusal(self, folder: Path, cpu: str = "example") -> str:
        return str(self.whystall("plan", "--vendor-data", folder, "--cpu", cpu, status=2).stderr)

    def test_intel_tree(self) -> None:
        metrics = self.metrics(CHECKOUTS / "intel", INTEL_COUNTS, "GenuineIntel-99-1-3")
        self.assert_values(metrics, frontend_bound=0.2, fetch_latency=0.15, backend_bound=0.6,
                           memory_bound=0.5, far_loads=0.2, retiring=0.2,
                           info_cycles_per_second=5e8)
        self.assertEqual(metrics["far_loads"]["parent"], "memory_bound")
        self.assertAlmostEqual(metrics["far_loads"]["seconds"], 0.4)
        self.assertIsNone(metrics.get("info_future", {}).get("value"))

    def test_intel_events(self) -> None:
        model = describe("example", CHECKOUTS / "intel")
        self.assertEqual(model["settings"]["counters"], "4")
        self.assertEqual(model["events"]["SLOTS.WASTED"]["fixed"], "4")
        self.assertEqual(model["events"]["CPU_CLK_UNHALTED.THREAD"]["event"], "0x3c")
        self.assertEqual(model["events"]["LOST.BACK:c4"],
                         {"event": "0x10", "umask": "0x102", "cmask": "4", "counters": "0,1"})
        self.assertEqual(model["events"]["LOADS.FAR"],
                         {"event": "0x2a", "umask": "1", "offcore_rsp": "0x10001", "alone": "",
                          "precise": "", "counters": "0,1,2,3"})

    def test_hybrid_has_a_tree_for_each_core_and_a_fixed_cost_without_latencies(self) -> None:
        counts = {f"cpu_core/{name}/": INTEL_COUNTS[name] for name in ("cycles", "LOADS.FAR")}
        counts |= {"cpu_atom/cycles/": 100, "cpu_atom/stalled-cycles-backend/": 30}
        self.assert_values(self.metrics(CHECKOUTS / "intel", counts, "GenuineIntel-99-2"),
                           **{"cpu_core/far_loads": 0.5, "cpu_atom/stalled_cycles_backend": 0.3})

    def test_linux_tree(self) -> None:
        counts = {name: count for name, count in INTEL_COUNTS.items() if name[-1] not in "4R"}
        metrics = self.metrics(CHECKOUTS / "linux", counts, "AuthenticAMD-99-1F-0")
        self.assert_values(metrics, frontend_bound=0.2, fetch_latency=0.15, backend_bound=0.6,
                           retiring=0.2, hen=2.4)
        self.assertEqual(metrics["fetch_latency"]["parent"], "frontend_bound")
        self.assertIsNone(metrics["hen"].get("parent"))

    def test_linux_formulas_follow_the_revision_of_an_arm_core(self) -> None:
        counts = {"cycles": 1000, "lost_front": 1800, "r3d": 400}
        for midr, front in (("0x990f0011", 0.2), ("0x990f0012", 0.45), ("0x991f0010", 0.45)):
            self.assert_values(self.metrics(CHECKOUTS / "linux-arm", counts, midr),
                               frontend_bound=front, backend_bound=0.1)

    def test_a_share_of_stalls_gets_that_share_of_its_parents_seconds(self) -> None:
        counts = {"cpu_cycles": 1000, "lost_back": 2400, "stall_backend": 400, "stall_far": 100}
        metrics = self.metrics(CHECKOUTS / "arm", counts, "0x00000000990f0020")
        self.assert_values(metrics, backend_bound=0.6, memory_bound=0.25)
        self.assertAlmostEqual(metrics["memory_bound"]["seconds"], 0.3)

    def test_plan_and_explain(self) -> None:
        options = ("--vendor-data", CHECKOUTS / "intel", "--cpu", "example")
        plan = self.json("plan", "--level", 3, *options)
        self.assertIn("far_loads", plan["metrics"])
        self.assertIn("event=0x2a,umask=0x1,offcore_rsp=0x10001", plan["perf_command"])
        self.assertIn("--vendor-data", self.whystall("plan", *options).stdout)
        text = self.whystall("explain", "Far_Loads", *options).stdout
        for part in ("Waiting for loads from far away.", "LOADS.FAR", "from Intel's files"):
            self.assertIn(part, text)
        self.assertIn("left empty", self.whystall("explain", "lost.front", *options).stdout)

    def test_run_and_stat(self) -> None:
        for command in ("run", "stat"):
            self.whystall(command, "--vendor-data", CHECKOUTS, "--", "sh", "-c", "exit 3", status=3)
            done = self.whystall(command, "--vendor-data", "absent", "--", "touch", "ran",
                                 status=125)
            self.assertIn("absent: No such file", done.stderr)
            self.assertFalse((self.folder / "ran").exists())

    def test_the_folder_may_hold_checkouts_or_lie_in_one(self) -> None:
        for folder in ("", "linux", "linux/arch", "linux/arch/x86", "linux/arch/x86/example"):
            title = describe("AuthenticAMD-99-1-0", CHECKOUTS / folder)["settings"]["title"]
            self.assertEqual(title, "example (from Linux's files)")

    def test_a_model_that_stands_in_says_so(self) -> None:
        for arguments, warning in (
                (("--cpu", "zen4", "--vendor-data", CHECKOUTS), "do not describe zen4"),
                (("--cpu", "GenuineIntel-99-9-0", "--vendor-data", CHECKOUTS), "newer checkout"),
                (("--cpu", "0x00000000990f0ff0"), "no model of 0x00000000990f0ff0")):
            self.assertIn(warning, self.whystall("plan", *arguments).stderr)
        self.assertEqual(self.whystall("plan", "--cpu", "zen4").stderr, "")

    def test_wrong_folders_and_names(self) -> None:
        self.assertIn("holds no vendor data", self.refusal(self.folder))
        self.assertIn("Not a directory", self.refusal(CHECKOUTS / "intel/mapfile.csv"))
        self.assertIn('describe "nonesuch"', self.refusal(CHECKOUTS, "nonesuch"))

    def test_damaged_files_are_named(self) -> None:
        core = "data/pmu/cpu/cores/example.json"
        for checkout, name, text, cause in (
                ("intel", EVENTS, '{"Events": [\n{"EventName": ', "line 2: not valid JSON"),
                ("intel", EVENTS, "", "not valid JSON"),
                ("intel", EVENTS, '{"Events": []}\n{}', "line 2: not valid JSON"),
                ("intel", EVENTS, "{\0}\0", "not UTF-8"),
                ("intel", METRICS, "[]", 'no list "Metrics"'),
                ("intel", "mapfile.csv", "a,b\n", "no row of four"),
                ("linux", "arch/x86/example/pipeline.json", "{}", "not a list"),
                ("arm", core, '{"product_configuration": {"product_name": "Example"}}',
                 'no object "events"')):
            folder = self.copy(checkout)
            (folder / name).write_text(text)
            message = self.refusal(folder)
            self.assertIn(name, message)
            self.assertIn(cause, message)

    def test_entries_that_cannot_be_read_are_named_and_not_guessed(self) -> None:
        for name, sound, garbled, entry in (
                (EVENTS, '"0x10"', '"0x1O"', "LOST.FRONT"),
                (METRICS, "100 * a / (", "100 \u00d7 a / (", "frontend_bound"),
                (METRICS, '"Level": 1', '"Level": null', "Frontend_Bound")):
            folder = self.copy("intel")
            (folder / name).write_text((folder / name).read_text().replace(sound, garbled, 1))
            done = self.whystall("plan", "--vendor-data", folder, "--cpu", "example")
            self.assertIn(f"cannot be read, {entry} for one", done.stderr)
            self.assertNotIn("event=0x1,", done.stdout)

    def test_a_huge_file_is_refused(self) -> None:
        folder = self.copy("intel")
        with open(folder / EVENTS, "ab") as file:
            file.truncate(65 << 20)
        self.assertIn("at most 64 MB", self.refusal(folder))

    def test_files_saved_on_windows(self) -> None:
        folder = self.copy("intel")
        for name in ("mapfile.csv", EVENTS, METRICS):
            (folder / name).write_text((folder / name).read_text(), "utf-8-sig", newline="\r\n")
        self.assert_values(self.metrics(folder, INTEL_COUNTS), far_loads=0.2)


if __name__ == "__main__":
    harness.main()
