"""Text that cannot be read for certain gets a message with its line and what was expected."""
import harness

HEADING = " Performance counter stats for './sort':\n\n"
ROW = "4000,,cycles,1000,100.00,,\n"
REFUSALS = [
    ("", "is empty.*2>&1"),
    ("Dear all,\nit is 3 times slower.\n", "unknown format"),
    (HEADING, "line 2: expected perf stat's counts"),
    (HEADING + "   1,500 Joules power/energy-pkg/\n", 'line 3: "1,500" is ambiguous'),
    (HEADING + "   12,34,5      cycles\n", "line 3: expected a count before the event"),
    (HEADING + "   4,000      cycles\n   1,23", "line 4: the file is cut off"),
    (HEADING + "   4,000      cycles   (250.00%)\n", "line 3: expected the percentage"),
    (ROW + "9000,,instruc", "line 2: the file is cut off"),
    (ROW + "#REF!,,instructions,1000,100.00,,\n", "line 2: expected a count"),
    ("core,cpus,retiring,bad speculation\nS0-C0,2,#DIV/0!,10.0\n", "line 2: expected a number"),
    ('{"counter-value" : "12", "event" : "cyc', "line 1: the file is cut off"),
    ('{"counter-value" : "12"}\n', 'line 1: expected both "counter-value" and "event"'),
    ('{"counter-value" : ' + "[" * 100 + "\n", "line 1: expected a JSON object: nesting too deep"),
    ('"event" : "cycles", "counter-value" : 100,88///\n', "line 1: expected a JSON object"),
    ("FE   Frontend_Bound  % Slots  10.0\nBE   Backend_Bound  % Slots  6", "line 2: .*cut off"),
    ("Timestamp,Area,Value,Unit\nsoon,Backend_Bound,40.0,% Slots\n", "line 2: expected a number"),
    ("Function,CPU Time,Module\nmerge,3.0,sort\nsplit,1", "line 3: expected 3 fields"),
    ("Function,CPU Time,Module\nmerge,-3.0,sort\n", "line 2: expected a count or a time"),
    (ROW + "1,,cpu/a" + ",a" * 5000 + "\n", "line 2: .*limit of 4096 fields"),
    ("Function,CPU Time" + ",A.B" * 5000 + "\nmerge,3.0\n", "line 2: .*limit of 4096 columns"),
]


class Refusals(harness.Case):
    def test_each_names_its_cause(self) -> None:
        for text, message in REFUSALS:
            with self.subTest(text):
                (self.folder / "paste").write_text(text)
                self.assertRegex(self.whystall("report", "paste", status=2).stderr,
                                 "^whystall: paste.*" + message)

    def test_a_row_that_is_left_out_is_noted(self) -> None:
        report = self.json("report", "-", input=HEADING + "  4,000   cycles\n  17   ???\n")
        self.assertIn("skipped_line", [note["id"] for note in report["notes"]])

    def test_a_folder_is_called_one(self) -> None:
        self.assertIn("is a folder", self.whystall("report", ".", status=2).stderr)

    def test_a_file_past_the_limit_is_not_read(self) -> None:
        with open(self.folder / "huge", "wb") as file:
            file.truncate(65 << 30)
        self.assertIn("the limit is 64 GiB", self.whystall("report", "huge", status=2).stderr)


if __name__ == "__main__":
    harness.main()
