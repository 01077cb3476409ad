"""Every tree in the vendors' files loads with --vendor-data, and gives the vendor's values."""
import unittest
from collections.abc import Iterable
from pathlib import Path

import harness
import platforms
from comparison import Comparison, attempt, describe
from oracle import ARM, INTEL, LINUX, VENDOR, IntelCore
from platforms import MISPLACED, Platform

TRIALS = 6


@harness.needs_shared
class Trees(unittest.TestCase):
    def check(self, every: Iterable[Platform], folder: Path, fewest_metrics: int) -> None:
        metrics = 0
        for platform in every:
            with self.subTest(platform.label):
                one = Comparison(platform.core, platform.identity, folder, platform.pmu, TRIALS)
                self.assertEqual(one.ids.keys(), platform.core.metrics.keys())
                self.assertEqual(dict(one.wrong_values()), {})
                self.assertEqual(list(one.wrong_thresholds()), [])
                self.assertEqual(set(one.wrong_parents()) - MISPLACED, set())
                self.assertNotIn("unread", one.model["settings"])
                self.check_nodes(one)
                metrics += len(one.ids)
        self.assertGreaterEqual(metrics, fewest_metrics)

    def check_nodes(self, one: Comparison) -> None:
        """A node has a value unless the vendor's own formula has none, and a place in the tree."""
        nodes = {one.ids[name]: metric for name, metric in one.core.metrics.items()
                 if metric.parent is not None}
        for id in nodes:
            self.assertIn("parent", one.model["metrics"][id], id)
        for id in one.unknown_nodes() & nodes.keys():
            self.assertIsNone(attempt(nodes[id].value, one.trials[0]), id)
        self.assertIn("root", [keys.get("parent") for keys in one.model["metrics"].values()])

    def test_intel(self) -> None:
        hbm = IntelCore(INTEL / "SPR/events/sapphirerapids_core.json",
                        INTEL / "SPR/metrics/sapphirerapidshbm_metrics.json")
        self.check([*platforms.intel(), Platform("HBM", "sapphirerapidshbm", "", hbm)], INTEL, 4700)

    def test_linux_x86(self) -> None:
        self.check([*platforms.linux_intel(), platforms.per_thread(), *platforms.linux_amd()],
                   LINUX, 2900)

    def test_linux_arm(self) -> None:
        self.check(platforms.linux_arm(), LINUX, 450)

    def test_arm(self) -> None:
        self.check(platforms.arm(), ARM, 1400)

    def test_a_folder_of_checkouts_prefers_each_vendors_own(self) -> None:
        for name, owner in (("icelake", "Intel"), ("zen4", "Linux"), ("neoverse-v2", "Arm")):
            self.assertIn(f"from {owner}'s files", describe(name, VENDOR)["settings"]["title"])

    def test_every_built_in_name_finds_its_files(self) -> None:
        absent = {"generic", "generic-hybrid", "generic-topdown", "pmuv3", "ivybridge"}
        for path in sorted(harness.SOURCE.glob("models/cpu/*.ini")):
            if "kind=cpu" in path.read_text() and path.stem not in absent:
                model = describe(path.stem, VENDOR)
                self.assertNotIn("caveat", model["settings"], path.stem)
                self.assertEqual(model["parts"].keys(), describe(path.stem)["parts"].keys())

    def test_nodes_with_no_parent_or_a_wrong_one_get_the_right_one(self) -> None:
        for name, node, parent in (("ICX", "mem_latency", "dram_bound"),
                                   ("sapphirerapidshbm", "hbm_bound", "memory_bound"),
                                   ("SKX", "serializing_operation", "core_bound"),
                                   ("RKL", "nop_instructions", "other_light_ops")):
            self.assertEqual(describe(name, INTEL)["metrics"][node]["parent"], parent)


if __name__ == "__main__":
    harness.main()
