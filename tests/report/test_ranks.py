"""Many profiles in one report: the sum, each rank, the imbalance and the outliers."""
import os
import subprocess
import sys
from collections.abc import Sequence

import harness
import profiles
from profiles import Function


class Ranks(harness.Case):
    def job(self, works: Sequence[float]) -> None:
        """Ranks that spin in `wait` until the slowest is done, as MPI's do."""
        for rank, work in enumerate(works):
            functions = [Function("solve", memory=work), Function("wait", core=4.5 - work)]
            profiles.write(self.folder / f"whystall.{rank}.stall", functions,
                           {"rank": rank, "host": f"node{rank // 4}"})

    def test_the_rank_that_holds_up_the_rest_is_named(self) -> None:
        self.job([2, 2.1, 1.9, 2, 2, 2.05, 1.95, 2, 2, 2, 4, 2])
        report = self.json("report", "--by", "rank")
        self.assertEqual(report["source"]["ranks"], 12)
        self.assertAlmostEqual(report["user_seconds"], 54)
        self.assertAlmostEqual(report["wall_seconds"], 5)
        self.assertAlmostEqual(report["metrics"]["memory_bound"]["seconds"], 26)
        row = next(row for row in report["rows"] if row["rank"] == 10)
        self.assertEqual((row["host"], row["wall_seconds"]), ("node2", 5))
        self.assertAlmostEqual(row["metrics"]["memory_bound"]["seconds"], 4)
        balance = {spread["function"]: spread for spread in report["balance"]}
        self.assertEqual(balance[None]["outliers"], [])
        self.assertEqual(balance["solve"]["outliers"], [10])
        self.assertAlmostEqual(balance["solve"]["imbalance"], 4 / (26 / 12) - 1)
        self.assertRegex(self.whystall("report").stdout, r"solve +1.90 +2.17 +4.00 +10 +85% +10\n")

    def test_a_saved_merge_reports_the_same(self) -> None:
        self.job([1, 2, 3])
        for by in ("rank", "thread", "line"):
            direct = self.json("report", "--by", by, "-o", "job.stall")
            self.assertEqual(self.json("report", "--by", by, "job.stall"), direct)

    def test_files_that_are_read_ahead_keep_their_order_and_their_errors(self) -> None:
        paths = [profiles.write(self.folder / f"{i}.stall", [profiles.Function("f", core=i + 1)])
                 for i in range(20)]
        rows = self.json("report", "--by", "rank", *paths)["rows"]
        self.assertEqual([(row["rank"], round(row["seconds"])) for row in rows],
                         [(i, i + 1) for i in reversed(range(20))])
        for content, message in (paths[3].read_bytes()[:5000], "is damaged"), (b"", "is empty"):
            paths[3].write_bytes(content)
            self.assertIn(f"/3.stall {message}", self.whystall("report", *paths, status=2).stderr)

    def test_a_file_that_does_not_belong_is_named(self) -> None:
        self.job([1, 2])
        profiles.write(self.folder / "whystall.2.stall", profiles.usual(),
                       sql="UPDATE summary SET model = 'skylake'")
        self.assertIn("cannot merge whystall.2.stall", self.whystall("report", status=2).stderr)

    @harness.needs("mpirun.openmpi")
    def test_under_mpirun_each_rank_writes_its_own_file(self) -> None:
        work = ("import os, time\n"
                "while time.process_time() < 0.2 + 0.6 * (os.environ['PMIX_RANK'] == '1'):\n"
                "    sum(range(10000))")
        command = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "3",
                   str(harness.WHYSTALL), "run", "--", sys.executable, "-c", work]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True, timeout=120,
                       stdin=subprocess.DEVNULL, env={**os.environ, "TMPDIR": str(self.folder)})
        self.assertEqual(sorted(path.name for path in self.folder.glob("*.stall*")),
                         [f"whystall.{rank}.stall" for rank in range(3)])
        report = self.json("report", "--by", "rank")
        self.assertEqual(report["rows"][0]["rank"], 1)
        self.assertEqual(report["balance"][0]["most_rank"], 1)


if __name__ == "__main__":
    harness.main()
