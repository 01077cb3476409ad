"""whystall memory on this machine, and a profile's place on its curve."""
import os
import sqlite3
from typing import Any

import harness


class Memory(harness.Case):
    def setUp(self) -> None:
        super().setUp()
        self.env = {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache")}

    def check_survey(self, survey: Any) -> None:
        sizes = [point["bytes"] for point in survey["latency"]]
        self.assertEqual(sizes, sorted(set(sizes)))
        self.assertEqual([survey["levels"][end]["name"] for end in (0, -1)], ["L1", "DRAM"])
        self.assertGreater(survey["latency"][-1]["ns"], 5 * survey["latency"][0]["ns"])
        self.assertEqual(survey["peak_bytes_per_second"],
                         max(peak["bytes_per_second"] for peak in survey["bandwidth"]))
        self.assertEqual({point["mix"] for point in survey["loaded"]},
                         {"read", "read3_write1", "copy", "write_nt"} if survey["cores"] > 1
                         else set())
        self.assertGreater(survey["numa"][0]["ns"], 0)

    def test_a_later_profile_carries_the_curve(self) -> None:
        survey = self.json("memory", "--quick", env=self.env)
        if "little_memory" in [note["id"] for note in survey["notes"]]:
            self.skipTest("needs more memory")
        self.check_survey(survey)

        timed = self.json("run", "--engine", "timer", "--", "true", env=self.env)
        self.assertNotIn("memory", timed)
        rate = survey["peak_bytes_per_second"] / 4
        with sqlite3.connect(self.folder / "whystall.stall") as profile:
            profile.execute("INSERT INTO facts VALUES ('dram_bytes_per_second', ?)", [str(rate)])
        # Without the cache, as on another machine.
        elsewhere = {**self.env, "XDG_CACHE_HOME": str(self.folder / "empty")}
        place = self.json("report", env=elsewhere)["memory"]
        self.assertAlmostEqual(place["share_of_peak"], 0.25, places=3)
        reads = [point for point in survey["loaded"] if point["mix"] == "read"]
        self.assertEqual(len(place["curve"]), len(reads))
        for kept, measured in zip(place["curve"], reads):
            self.assertAlmostEqual(kept["ns"], measured["ns"], delta=0.51)
        for name in "text", "csv":
            report = self.whystall("report", "--format", name, env=elsewhere).stdout
            self.assertIn(place["text"], " ".join(report.split()))

    def test_bad_usage_is_refused_before_anything_is_measured(self) -> None:
        for arguments, message in [(["now"], "takes no arguments"),
                                   (["--format", "folded"], "text"),
                                   (["--report-file", "no/such.json"], "no/such.json")]:
            done = self.whystall("memory", *arguments, status=2, env=self.env)
            self.assertIn(message, done.stderr)
        self.assertFalse((self.folder / "cache").exists())


if __name__ == "__main__":
    harness.main()
