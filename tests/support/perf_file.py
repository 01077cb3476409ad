"""Writes perf.data files, in either mode and byte order."""
import struct
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

IP, TID, TIME, READ, CALLCHAIN, ID, CPU, PERIOD = 1, 2, 4, 16, 32, 64, 128, 256
BRANCH_STACK, IDENTIFIER = 1 << 11, 1 << 16
BRANCH_USER, BRANCH_ANY, BRANCH_CALL_STACK, BRANCH_INDEX = 1, 8, 1 << 11, 1 << 17
FORMAT_TIMES, FORMAT_ID, FORMAT_GROUP, FORMAT_LOST = 3, 4, 8, 16
EXCLUDE_KERNEL, PRECISE_LOW, PRECISE_HIGH, SAMPLE_ID_ALL, EXCLUDE_GUEST = 5, 15, 16, 18, 20
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512


@dataclass
class Event:
    name: str
    id: int
    type: int = 0
    config: int = 0
    period: int = 1000
    fields: int = IP | TID | TIME | ID | PERIOD
    read_format: int = 0
    flags: tuple[int, ...] = (SAMPLE_ID_ALL, EXCLUDE_GUEST)
    branch_kinds: int = 0


class PerfFile:
    """Collects records. The first event owns those that name none."""

    def __init__(self, *events: Event, order: str = "<") -> None:
        self.events = events or (Event("cycles", 1),)
        self.order = order
        self.records: list[bytes] = []
        self.features: dict[int, bytes] = {}
        self.describe(3, "elsewhere")
        self.features[12] = self.pack("II", len(self.events), 112) + b"".join(
            self.attr(each) + self.pack("I", 1) + self.text(each.name) + self.pack("Q", each.id)
            for each in self.events)

    def pack(self, layout: str, *values: object) -> bytes:
        return struct.pack(self.order + layout, *values)

    @staticmethod
    def padded(text: str) -> bytes:
        return text.encode().ljust(len(text.encode()) // 8 * 8 + 8, b"\0")

    def text(self, text: str) -> bytes:
        return self.pack("I", len(self.padded(text))) + self.padded(text)

    def describe(self, feature: int, *lists: str | list[str]) -> None:
        """Sets a feature to one text, or to lists of texts."""
        self.features[feature] = b"".join(
            self.text(each) if isinstance(each, str)
            else self.pack("I", len(each)) + b"".join(map(self.text, each)) for each in lists)

    def build_id(self, path: str, digits: str) -> None:
        body = self.pack("i", -1) + bytes.fromhex(digits).ljust(24, b"\0") + self.padded(path)
        self.features[2] = self.features.get(2, b"") + self.record(0, body, USER)

    def attr(self, event: Event) -> bytes:
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in event.flags)
        return self.pack("IIQQQQQ24xQ", event.type, 112, event.config, event.period, event.fields,
                         event.read_format, flags, event.branch_kinds).ljust(112, b"\0")

    def record(self, kind: int, body: bytes = b"", misc: int = 0) -> bytes:
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind: int, body: bytes = b"", misc: int = 0) -> None:
        self.records.append(self.record(kind, body, misc))

    def fields(self, event: Event, *choices: Any) -> bytes:
        return b"".join(self.pack(layout, *values) for bit, layout, *values in choices
                        if event.fields & bit)

    def sideband(self, kind: int, body: bytes, time: int, misc: int = USER) -> None:
        event = self.events[0]
        self.add(kind, body + self.fields(event, (TID, "II", 0, 0), (TIME, "Q", time),
                                          (ID, "Q", event.id), (CPU, "Q", 0),
                                          (IDENTIFIER, "Q", event.id)), misc)

    def mmap(self, time: int, path: str, start: int, size: int = 0x1000, pid: int = 7,
             inode: int = 0) -> None:
        self.sideband(10, self.pack("IIQQQQQQII", pid, pid, start, size, 0, 0, inode, 0, 5, 2)
                      + self.padded(path), time)

    def comm(self, time: int, name: str, pid: int = 7, execs: bool = False) -> None:
        self.sideband(3, self.pack("II", pid, pid) + self.padded(name), time, execs << 13)

    def task(self, kind: str, time: int, pid: int, tid: int, parent: int) -> None:
        self.sideband({"fork": 7, "exit": 4}[kind],
                      self.pack("IIIIQ", pid, parent, tid, parent, time), time, 0)

    def sample(self, time: int, address: int, period: int = 10, event: int = 0, pid: int = 7,
               tid: int | None = None, mode: int = USER, read: Sequence[int] = (),
               chain: Sequence[int] = (), branches: Sequence[int] = ()) -> None:
        owner = self.events[event]
        self.add(9, self.fields(
            owner, (IDENTIFIER, "Q", owner.id), (IP, "Q", address), (TID, "II", pid, tid or pid),
            (TIME, "Q", time), (ID, "Q", owner.id), (CPU, "Q", 0), (PERIOD, "Q", period),
            (READ, f"{len(read)}Q", *read), (CALLCHAIN, f"Q{len(chain)}Q", len(chain), *chain),
            (BRANCH_STACK, f"{len(branches)}Q", *branches)), mode)

    def end_round(self) -> None:
        self.add(68)

    def compress(self, piece: int, aligned: bool = False) -> None:
        """Turns the records into one zstd stream, cut into pieces of that many bytes."""
        stream = subprocess.run(["zstd", "-c", "--no-check"], input=b"".join(self.records),
                                capture_output=True, check=True).stdout
        self.records = []
        for start in range(0, len(stream), piece):
            part = stream[start:start + piece]
            if aligned:
                self.add(83, self.pack("Q", len(part)) + part + bytes(-len(part) % 8))
            else:
                self.add(81, part)

    def magic(self) -> bytes:
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def as_pipe(self) -> bytes:
        head = [self.record(64, self.attr(each) + self.pack("Q", each.id)) for each in self.events]
        head += [self.record(80, self.pack("Q", number) + body)
                 for number, body in self.features.items()]
        return self.magic() + self.pack("Q", 16) + b"".join(head + self.records)

    def as_file(self, long_bits: int = 64, finished: bool = True) -> bytes:
        ids = b"".join(self.pack("Q", each.id) for each in self.events)
        attrs = b"".join(self.attr(each) + self.pack("QQ", 104 + 8 * index, 8)
                         for index, each in enumerate(self.events))
        data = b"".join(self.records)
        start = 104 + len(ids) + len(attrs)
        bitmap = self.pack("Q" if long_bits == 64 else "I", sum(1 << bit for bit in self.features))
        front = (self.magic() + self.pack("8Q", 104, 128, 104 + len(ids), len(attrs), start,
                                          len(data) * finished, 0, 0)
                 + bitmap.ljust(32, b"\0") + ids + attrs + data)
        table, bodies = b"", b""
        for _, body in sorted(self.features.items()):
            table += self.pack("QQ", len(front) + 16 * len(self.features) + len(bodies), len(body))
            bodies += body
        return front + table + bodies if finished else front
