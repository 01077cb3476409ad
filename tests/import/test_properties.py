"""What holds for any text: random runs in every layout, and the samples as people save them."""
import codecs
import itertools
import json
import random
import re
import subprocess
from collections.abc import Callable
from typing import Any

import harness

SAMPLES = sorted((harness.SOURCE / "tests/import/samples").glob("*/*"))
EVENTS = ["cycles", "instructions:u", "branch-misses", "L1-dcache-loads", "r01c2", "cs",
          "uops_issued.any", "sched:sched_switch", "cpu/event=0x9c,umask=0x1/k"]
LABELS: list[list[Any]] = [
    [""], ["CPU0", "CPU17"], ["S0", "S1"], ["S0-D0-C0", "S0-D0-C1"], ["sort-71", "gc_2-72"]]
# The marks of thousands and of decimals.
LOCALES = [("", "."), (",", "."), (".", ","), (" ", ","), ("\u202f", ","), ("'", "."), ("", ",")]


def random_rows(chance: random.Random) -> list[Any]:
    """Each is (time, label, count, event)."""
    events = ["cycles", *chance.sample(EVENTS[1:], chance.randint(1, 5))]
    times: Any = chance.choice([[None], [1.000123456, 2.000234567, 3.000345678]])
    labels = chance.choice(LABELS)
    return [(time, label, chance.randrange(10**chance.randint(1, 13)), event)
            for time in times for event in events for label in labels]


def keys(time: Any, label: Any) -> list[str]:
    cpus = ["2"] if label.startswith("S") else []
    return [text for text in [f"{time:.9f}" if time else "", label, *cpus] if text]


def as_text(rows: Any, chance: random.Random) -> str:
    thousands, decimal = chance.choice(LOCALES)
    lines = [] if rows[0][0] else [" Performance counter stats for './sort':", ""]
    for time, label, count, event in rows:
        spelled = f"{count:,}".replace(",", thousands)
        lines.append(f"{'  '.join(keys(time, label))} {spelled:>20}      {event:40}"
                     f"(50{decimal}00%)")
    return "\n".join(lines) + "\n"


def as_csv(rows: Any, chance: random.Random) -> str:
    separator, decimal = chance.choice(",;\t|"), chance.choice(".,")
    return "".join(
        separator.join([*keys(time, label), str(count), "", event, "500000", f"50{decimal}00",
                        "", ""]) + "\n"
        for time, label, count, event in rows)


def as_json(rows: Any, _: random.Random) -> str:
    return "".join(
        json.dumps({**({"interval": time} if time else {}), **({"core": label} if label else {}),
                    "counter-value": f"{count}.000000", "unit": "", "event": event,
                    "pcnt-running": 50.0}) + "\n"
        for time, label, count, event in rows)


def each_line(before: str, after: str = "\n") -> Callable[[str], Any]:
    return lambda text: "".join(before + line + after for line in text.splitlines()).encode()


SAVED_FORMS: dict[str, Callable[[str], bytes]] = {
    "CRLF": each_line("", "\r\n"),
    "quoted in mail": each_line("> > "),
    "coloured": each_line("\033[32m", "\033[0m\n"),
    "in a fence": lambda text: f"This is what I get:\n\n```\n{text}```\n".encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
}


class Properties(harness.Case):
    def read(self, data: Any, status: int | None = 0) -> Any:
        return self.whystall("report", "--format", "json", "-", input=data, text=False,
                             status=status)

    def results(self, data: Any) -> Any:
        report = json.loads(self.read(data).stdout)
        return [report[key] for key in ("events", "metrics", "functions", "wall_seconds")]

    def test_any_run_in_any_layout_gives_its_totals(self) -> None:
        for seed in range(20):
            chance = random.Random(seed)
            rows = random_rows(chance)
            totals = {event: sum(row[2] for row in rows if row[3] == event) for *_, event in rows}
            for layout in as_text, as_csv, as_json:
                text = layout(rows, chance)
                with self.subTest(seed=seed, text=text):
                    events = self.results(text.encode())[0]
                    self.assertEqual({event["name"]: event["count"] for event in events}, totals)
                    self.assertEqual({event["counted_fraction"] for event in events}, {0.5})

    def test_how_a_file_was_saved_changes_nothing(self) -> None:
        for path, form in zip(SAMPLES, itertools.cycle(SAVED_FORMS)):
            text = path.read_text()
            with self.subTest(path.name, form=form):
                self.assertEqual(self.results(SAVED_FORMS[form](text)), self.results(text.encode()))

    def test_no_break_spaces_do_not_hide_the_cpu_that_toplev_names(self) -> None:
        text = (SAMPLES[0].parents[1] / "toplev_text/level3.txt").read_text()
        report = json.loads(self.read(text.replace(" ", "\u00a0").encode()).stdout)
        self.assertEqual(report["source"]["model"], "skylakex")

    def test_a_cut_never_changes_a_count(self) -> None:
        chance = random.Random(2)
        for name in "stat_text/default.txt", "stat_csv/default.csv", "stat_json/default.json":
            data = (SAMPLES[0].parents[1] / name).read_bytes()
            counts = [event["count"] for event in self.results(data)[0]]
            for size in chance.sample(range(1, len(data)), 20):
                with self.subTest(name, size=size):
                    done = self.read(data[:size], None)
                    if done.returncode:
                        self.check_refusal(done)
                        continue
                    read = [event["count"] for event in json.loads(done.stdout)["events"]]
                    self.assertEqual(read, counts[:len(read)])

    def check_refusal(self, done: subprocess.CompletedProcess[Any]) -> None:
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertRegex(done.stderr, rb"standard input(, line \d+: |: unknown format)")

    def test_damage_gives_a_report_or_a_message(self) -> None:
        chance = random.Random(3)
        for path in SAMPLES:
            pieces = re.findall(rb"\w+|\s+|.", path.read_bytes())
            for _ in range(3):
                pieces[chance.randrange(len(pieces))] = chance.choice(
                    [chance.choice(pieces), b"", b"\0", b"\xff", b"-", b"9" * 50, b"1e400"])
            with self.subTest(data=b"".join(pieces)):
                done = self.read(b"".join(pieces), None)
                if done.returncode:
                    self.check_refusal(done)
                else:
                    self.assertEqual(json.loads(done.stdout)["schema"], 1)


if __name__ == "__main__":
    harness.main()
