"""Writes profiles with chosen numbers, through the tables of docs/profile-format.md."""
from __future__ import annotations

import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Mapping, Sequence

TEMPLATE = Path(__file__).resolve().parents[1] / "profile" / "format-1.db"
HERTZ = 3e9
WIDTH = 6
PLACES = (0.75, 0.25)


@dataclass
class Function:
    """Seconds by cause on a Zen 4. `blind` seconds have timer samples but no other counts."""

    name: str
    retiring: float = 0
    front: float = 0
    wrong: float = 0
    memory: float = 0
    core: float = 0
    blind: float = 0
    module: str = "/opt/app/bin/app"
    thread: int = 1
    source: str = "\tp = p->next;"

    @property
    def seconds(self) -> float:
        return self.retiring + self.front + self.wrong + self.memory + self.core + self.blind

    def counts(self) -> dict[str, float]:
        clock = {"cpu-clock": self.seconds * 1e9}
        if self.blind:
            return clock
        slots = HERTZ * WIDTH
        return {
            **clock,
            "ls_not_halted_cyc": self.seconds * HERTZ,
            "ex_ret_instr": self.retiring * slots,
            "ex_ret_ops": self.retiring * slots,
            "de_src_op_disp.all": (self.retiring + self.wrong) * slots,
            "de_no_dispatch_per_slot.no_ops_from_frontend": self.front * slots,
            "de_no_dispatch_per_slot.backend_stalls": (self.memory + self.core) * slots,
            "de_no_dispatch_per_slot.smt_contention": 0,
            "ex_no_retire.not_complete": (self.memory + self.core) * HERTZ,
            "ex_no_retire.load_not_complete": self.memory * HERTZ,
        }


def insert(db: sqlite3.Connection, table: str, rows: Iterable[Sequence[object]]) -> None:
    for row in rows:
        db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def add_function(db: sqlite3.Connection, number: int, function: Function,
                 events: dict[str, int]) -> None:
    kernel = function.module == "[kernel]"
    insert(db, "functions", [(number, function.name, function.module, "/src/app.c", 10 * number,
                              kernel)])
    insert(db, "frames", [(number, min(number - 1, 1), number, function.seconds * 1e9)])
    for index, part in enumerate(PLACES, 1):
        place = len(PLACES) * (number - 1) + index
        insert(db, "places", [(place, number, 0x1000 + 4 * place, "/src/app.c", 10 * number + index,
                               None, "mov rax, [rax]", function.source)])
        for name, total in function.counts().items():
            event, count = events.setdefault(name, len(events) + 1), total * part
            amount = (count, count * 1e6, round(count / 1e6)) if event == 1 else (count, 0, 0)
            insert(db, "place_cells", [(event, place, function.thread, *amount)])
            insert(db, "interval_cells", [(event, number, index, *amount)])


def write(path: Path, functions: Sequence[Function], facts: Mapping[str, object] | None = None,
          sql: str = "") -> Path:
    """A run of `functions`, in two threads and two intervals; `sql` then changes it."""
    shutil.copyfile(TEMPLATE, path)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        for (table,) in db.execute("SELECT name FROM sqlite_schema").fetchall():
            db.execute(f"DELETE FROM {table}")
        seconds = sum(function.seconds for function in functions)
        kernel = sum(function.seconds for function in functions if function.module == "[kernel]")
        insert(db, "summary", [("counters", "zen4", None, seconds + 0.5, seconds - kernel, kernel,
                                0.5, 0)])
        insert(db, "command", enumerate(["app", "big file"]))
        insert(db, "facts", (facts or {}).items())
        insert(db, "threads", [(1, 40, 40, -1, "app"), (2, 40, 41, -1, "worker")])
        insert(db, "intervals", [(1, 0, seconds * PLACES[0]), (2, seconds * PLACES[0], seconds)])
        events: dict[str, int] = {}
        for number, function in enumerate(functions, 1):
            add_function(db, number, function, events)
        for name, event in events.items():
            db.execute("INSERT INTO events SELECT ?1, ?2, NULL, 'counted', 'measured', sum(count),"
                       " sum(variance), 1, sum(samples), 1e6 * (?1 = 1) FROM place_cells"
                       " WHERE event = ?1", (event, name))
        db.executescript(sql)
    return path


def usual() -> list[Function]:
    """Five seconds, of which memory takes 2.2."""
    return [
        Function("chase", retiring=0.3, front=0.1, wrong=0.2, memory=2.0, core=0.4),
        Function("parse", retiring=0.5, front=0.2, wrong=0.6, memory=0.2, thread=2),
        Function("copy_page", blind=0.3, module="[kernel]"),
        Function("setup", blind=0.2, module="/lib/libc.so.6"),
    ]
