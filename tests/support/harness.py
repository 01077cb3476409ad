"""What end-to-end tests share: where things are, and how to run whystall."""
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

SOURCE = Path(__file__).resolve().parents[2]
SHARED = SOURCE.parent / "shared"
BUILD = Path(os.environ.get("WHYSTALL_BUILD", SOURCE / "build")).resolve()
WHYSTALL = BUILD / "whystall"
Test = TypeVar("Test", bound=Callable[..., object])

needs_shared = unittest.skipUnless(SHARED.is_dir(), "needs ../shared")


def needs(program: str) -> Callable[[Test], Test]:
    """Skips the decorated test where that program is not installed."""
    return unittest.skipUnless(shutil.which(program), f"needs {program}")


class Case(unittest.TestCase):
    """A test that runs whystall in a folder of its own, self.folder."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def whystall(self, *arguments: object, status: int | None = 0,
                 **options: Any) -> subprocess.CompletedProcess[Any]:
        """Runs whystall and checks its exit status, unless that is None."""
        options = {"text": True, "timeout": 300, "cwd": self.folder, **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run([WHYSTALL, *map(str, arguments)], capture_output=True, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr)
        return done

    def json(self, command: str, *arguments: object, **options: Any) -> Any:
        """The JSON report of any command."""
        report = self.folder / "report.json"
        self.whystall(command, "--format", "json", "--report-file", report, *arguments, **options)
        return json.loads(report.read_text())


def main() -> None:
    """Runs the calling module's tests; exits with 77 if all were skipped."""
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(77 if len(result.skipped) >= result.testsRun else 0)
