"""The vendors' files, read and evaluated in Python, with none of whystall's code."""
import functools
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness import SHARED

VENDOR = SHARED / "vendor"
INTEL = VENDOR / "intel-perfmon"
LINUX = VENDOR / "linux-pmu-events"
ARM = VENDOR / "arm-telemetry"

Entry = dict[str, Any]


@dataclass(frozen=True)
class Code:
    """What a core counter is told to count."""

    event: int = 0
    umask: int = 0
    cmask: int = 0
    edge: int = 0
    inv: int = 0
    any: int = 0
    eq: int = 0
    offcore_rsp: int = 0
    frontend: int = 0
    ldlat: int = 0
    kernel: int = 0
    user: int = 0

    def general(self) -> "Code":
        """The same, with the pseudo codes of Intel's first two fixed counters made real."""
        real = {1: 0xC0, 2: 0x3C}.get(self.umask) if self.event == 0 else None
        return replace(self, event=real, umask=0) if real else self


Key = Code | str  # an event of another PMU goes by its name


@dataclass
class Trial:
    """One made-up run."""

    count: Callable[[Key], float]
    facts: dict[str, float]
    known: dict[str, float] = field(default_factory=dict)


class Unknown(ArithmeticError):
    """A formula needs a latency at retirement that the files do not give."""


@dataclass
class Metric:
    """Shares are fractions. The parent is "root" at level 1, and None if none is stated."""

    value: Callable[[Trial], float]
    parent: str | None = None
    level: int = 0
    threshold: Callable[[Trial], float] | None = None
    limit: float = 0  # its own part of the threshold, in Intel's files


PERF_METRICS = {
    "retiring": "retiring", "bad_speculation": "bad-spec", "frontend_bound": "fe-bound",
    "backend_bound": "be-bound", "heavy_operations": "heavy-ops",
    "branch_mispredicts": "br-mispredict", "fetch_latency": "fetch-lat",
    "memory_bound": "mem-bound",
}
GENERIC = {"cycles": ["cpu_clk_unhalted.thread", "cpu_clk_unhalted.core", "ls_not_halted_cyc"],
           "instructions": ["inst_retired.any", "ex_ret_instr"]}
MODIFIERS = {"c": "cmask", "e": "edge", "i": "inv", "u": "umask", "ocr_msr_val": "offcore_rsp"}
FUNCTIONS = {"min": min, "max": max, "d_ratio": lambda a, b: a / b if b else 0}
TOKEN = re.compile(r"(?P<number>\d[\d.]*(?:e\d+)?)"
                   r"|(?P<name>(?:has_event|source_count|strcmp_cpuid_str)\([^)]*\)"
                   r"|[\w.]+@[^@]*@\w*|[A-Za-z_#](?:\\.|[\w.:\[\]]|\(%\))*)|&+|\|+|\^|> =")


@functools.cache
def read(path: Path) -> Any:
    return json.loads(path.read_text())


@functools.cache
def compiled(formula: str) -> Any:
    def translate(token: re.Match[str]) -> str:
        text = token[0]
        if token["name"] and text not in ("if", "else", *FUNCTIONS):
            return "look_up(%r)" % text.replace("\\", "")
        return {"&": " and ", "|": " or ", "^": "!=", ">": ">="}.get(text[0], text)

    return compile(TOKEN.sub(translate, formula).strip(), "formula", "eval")


def evaluate(formula: str, look_up: Callable[[str], float]) -> float:
    return float(eval(compiled(formula), {"look_up": look_up, **FUNCTIONS}))


def number(entry: Entry, key: str) -> int:
    text = str(entry.get(key, "0")).split(",")[0].strip()
    return int(text, 16 if text.lower().startswith("0x") else 10)


def code_of(entry: Entry) -> Code:
    code = Code(number(entry, "EventCode"), number(entry, "UMask") | number(entry, "UMaskExt") << 8,
                *(number(entry, key) for key in
                  ("CounterMask", "EdgeDetect", "Invert", "AnyThread", "Equal")))
    register = {0x3F6: "ldlat", 0x3F7: "frontend"}.get(number(entry, "MSRIndex"), "offcore_rsp")
    return replace(code, **{register: number(entry, "MSRValue")})


class Core:
    """One core's events and metrics, both by their names in lower case."""

    def __init__(self, events: list[Entry]) -> None:
        self.events = {entry["EventName"].lower(): entry for entry in events}
        self.metrics: dict[str, Metric] = {}
        self.latencies = {name: float(entry["RetirementLatencyMean"])
                          for name, entry in self.events.items()
                          if "RetirementLatencyMean" in entry}
        self.facts: dict[str, float] = {}  # those that only this core needs
        self.key = functools.cache(self.find_key)

    def plain_code(self, name: str) -> Code | None:
        for umask, (intel, perf) in enumerate(PERF_METRICS.items(), 0x80):
            if name in (f"perf_metrics.{intel}", f"topdown-{perf}"):
                return Code(umask=umask)
        generic = [self.events[own] for own in GENERIC.get(name, []) if own in self.events]
        entry = generic[0] if generic else self.events.get(name)
        if entry and re.search("Fixed counter [456]|^3[678]$", entry.get("Counter", "")):
            entry = self.events.get(name + "_p", entry)
        return code_of(entry) if entry else None

    def find_key(self, spelling: str) -> Key:
        """Of NAME:MODIFIER:..., in Intel's spelling or perf's."""
        name, *modifiers = re.split("[:,]", spelling.lower())
        code = self.plain_code(name)
        if not code:
            return re.sub("[^a-z0-9]", "", name)
        for modifier in set(modifiers) - {"", "perf_metrics", "percore"}:
            if modifier in ("sup", "k", "user", "u"):
                modifier = "user" if modifier[0] == "u" else "kernel"
            parts = re.fullmatch(r"([a-z_]+)=?(\w*)", modifier)
            assert parts, spelling
            code = replace(code, **{MODIFIERS.get(parts[1], parts[1]): int(parts[2] or "1", 0)})
        return code.general()

    def latency(self, event: str, guarded: bool) -> float:
        if event.lower() not in self.latencies and not guarded:
            raise Unknown(event)
        return self.latencies.get(event.lower(), -1)

    def value(self, name: str, trial: Trial) -> float:
        if name not in trial.known:
            trial.known[name] = self.metrics[name].value(trial)
        return trial.known[name]


def first_limit(threshold: str) -> float:
    return float(re.findall(r"> ?([\d.]+)", threshold)[0])


def with_parentheses(formula: str) -> str:
    """Makes "count * far - near" into "count * (far - near)", where both are latencies."""
    cycles = r"\( \d+ \* \( \( \( \w+ \) / \w+ \) \* \w+ / \( 10+ \) / \( \( \w+ / 1000 \) \) \) \)"
    return re.sub(rf"(\w \*) ({cycles} - {cycles})", r"\1 ( \2 )", formula)


class IntelCore(Core):
    def __init__(self, events: Path, metrics: Path | None, mend: bool = False) -> None:
        super().__init__(read(events)["Events"])
        for path in events.parent.parent.glob("metrics/*_retire_latency.json"):
            self.latencies = {name.lower(): row["MEAN"] for name, row in read(path)["Data"].items()}
        entries = read(metrics)["Metrics"] if metrics else []
        self.legacy = {entry["LegacyName"]: entry["MetricName"].lower() for entry in entries}
        for entry in entries:
            entry = entry | {"Formula": with_parentheses(entry["Formula"])} if mend else entry
            name = entry["MetricName"].lower()
            node = entry["Category"] == "TMA" and not name.startswith(("info_", "bottleneck_"))
            self.metrics[name] = metric = Metric(self.formula(entry))
            if node:
                metric.level = entry["Level"]
                metric.parent = entry.get("ParentCategory", "root" * (metric.level == 1)).lower()
            if node and entry.get("Threshold", {}).get("Formula"):
                metric.threshold = functools.partial(self.threshold, entry["Threshold"])
                percent = entry["Threshold"].get("ThresholdMetrics")
                metric.limit = first_limit(entry["Threshold"]["Formula"]) / (100 if percent else 1)

    def formula(self, entry: Entry) -> Callable[[Trial], float]:
        events = {item["Alias"]: item["Name"] for item in entry["Events"]}
        constants = {item["Alias"]: item["Name"] for item in entry["Constants"]}

        def look_up(trial: Trial, alias: str) -> float:
            event = events.get(alias.removesuffix("[0]"))
            if not event:
                return self.constant(trial.facts, constants.get(alias, alias), entry["Category"])
            if event.endswith(":retire_latency"):
                guarded = re.search(rf"\b{alias} > ?= 0", entry["Formula"])
                return self.latency(event.split(":")[0], bool(guarded))
            return trial.count(self.key(event))

        scale = 0.01 if entry["UnitOfMeasure"] == "percent" else 1
        return lambda trial: scale * evaluate(entry["Formula"], functools.partial(look_up, trial))

    @staticmethod
    def constant(facts: dict[str, float], name: str, category: str) -> float:
        seconds = facts["duration_seconds"]
        values = {
            "HYPERTHREADING_ON": facts["smt_on"], "THREADS_PER_CORE": 1 + facts["smt_on"],
            "DURATIONTIMEINSECONDS": seconds, "DURATIONTIMEINMILLISECONDS": 1000 * seconds,
            "SYSTEM_TSC_FREQ": facts["tsc_hz"] * (seconds if category == "TMA" else 1),
            "SOCKET_COUNT": facts["num_packages"], "CHAS_PER_SOCKET": facts["chas_per_socket"],
            "CORES_PER_SOCKET": facts["cores_per_socket"], "20": 20,
            "system.sockets[0].cpus.count * system.socket_count": facts["num_cpus_online"],
        }
        if name not in values:
            raise Unknown(name)
        return values[name]

    def threshold(self, threshold: Entry, trial: Trial) -> float:
        aliases = {item["Alias"]: item["Value"] for item in threshold.get("ThresholdMetrics", [])}
        return evaluate(threshold["Formula"], lambda name: (100 if aliases else 1)
                        * self.value(self.legacy[aliases.get(name, name)], trial))


class LinuxCore(Core):
    """The folders of Intel's cores hold no events here, so `events` gives them."""

    def __init__(self, folder: Path, pmu: str = "cpu", midr: int = 0, slots: int = 0,
                 events: Core | None = None) -> None:
        own = [entry for entry in self.entries(folder) if entry.get("Unit", pmu) == pmu]
        super().__init__([entry for entry in own if "EventName" in entry]
                         + list(events.events.values() if events else []))
        self.pmu, self.midr, self.slots = pmu, midr, slots
        self.formulas: dict[str, str] = {}
        for entry in own:
            if "MetricExpr" in entry:
                self.add_metric(entry)

    @staticmethod
    def entries(folder: Path) -> Iterator[Entry]:
        standard = {entry.get("EventName", entry.get("MetricName")).lower(): entry
                    for path in LINUX.glob("arch/arm64/*.json") for entry in read(path)}
        if "arm64" in folder.parts:
            yield from (entry for entry in standard.values()
                        if "EventName" in entry and not number(entry, "EventCode") & ~0x403F)
        for path in sorted(folder.glob("*.json")):
            for entry in read(path) if path.name != "metricgroups.json" else []:
                yield standard.get(entry.get("ArchStdEvent", "").lower(), {}) | entry

    def add_metric(self, entry: Entry) -> None:
        name = entry["MetricName"].lower()
        unit = re.fullmatch(r"([\d.]+(?:e-?\d+)?)?(.*)", entry.get("ScaleUnit", ""))
        assert unit
        scale = float(unit[1] or 1) / (100 if unit[2].strip().startswith(("%", "percent")) else 1)
        self.formulas.setdefault(name, entry["MetricExpr"])
        metric = Metric(lambda trial: scale * self.run(self.formulas[name], trial))
        for group in entry.get("MetricGroup", "").split(";"):
            level = re.fullmatch(r"(?:Topdown|Pipeline)L(\d)", group)
            metric.level = int(level[1]) if level and "_info_" not in name else metric.level
            if group.endswith("_group") and not re.fullmatch(r"tma_L\d_group", group):
                metric.parent = group.removesuffix("_group").lower()
        metric.parent = "root" if metric.level == 1 else metric.parent
        if metric.level and entry.get("MetricThreshold"):
            metric.threshold = functools.partial(self.run, entry["MetricThreshold"])
        self.metrics.setdefault(name, metric)

    def run(self, formula: str, trial: Trial) -> float:
        if formula not in trial.known:
            trial.known[formula] = evaluate(
                formula, lambda name: self.look_up(name, formula, trial))
        return trial.known[formula]

    def look_up(self, name: str, formula: str, trial: Trial) -> float:
        facts = {"slots": self.slots, "system_tsc_freq": trial.facts["tsc_hz"]} | trial.facts
        if name.startswith("strcmp_cpuid_str("):
            wanted = int(name[name.index("(") + 1:-1], 16)
            return (wanted ^ self.midr) & ~0xF0000F == 0 and self.midr >= wanted
        if name.startswith("has_event("):
            return 1
        if name.startswith(("#", "source_count(")):
            return facts[name.lower().lstrip("#").split("(")[0]]
        if name == "duration_time" or name.startswith("msr@tsc"):
            return facts["duration_seconds"] * (facts["tsc_hz"] if "@" in name else 1)
        if name.lower() in self.formulas and name.lower() not in self.events:
            return self.run(self.formulas[name.lower()], trial)
        spelling = self.spelling(name)
        if spelling.endswith(":R"):
            return self.latency(spelling[:-2], f"0 < {name}" in formula)
        raw = re.fullmatch(r"event=(\w+):", spelling)
        return trial.count(Code(int(raw[1], 0)) if raw else self.key(spelling))

    def spelling(self, name: str) -> str:
        pmu, *rest = name.split("@")
        return ":".join(rest) if rest and re.match(f"cpu$|{self.pmu}$|armv8", pmu) else name


class ArmCore(Core):
    def __init__(self, path: Path) -> None:
        file = read(path)
        super().__init__([{"EventName": name, "EventCode": event["code"]}
                          for name, event in file["events"].items()])
        for name, entry in file["metrics"].items():
            self.metrics[name.lower()] = Metric(functools.partial(self.run, entry))
        tree = file["methodologies"]["topdown_methodology"]["decision_tree"]
        children = {node["name"]: node["next_items"] for node in tree["metrics"]}
        waiting = [(name, "root", 1) for name in tree["root_nodes"]]
        for name, parent, level in waiting:
            metric = self.metrics.get(name.lower())
            if name in file["metrics"] and metric and not metric.parent:
                metric.parent, metric.level = parent.lower(), level
                waiting += [(child, name, level + 1) for child in children.get(name, [])]

    def run(self, entry: Entry, trial: Trial) -> float:
        scale = 0.01 if entry["units"].startswith("percent") else 1
        return scale * evaluate(entry["formula"], lambda name: trial.count(self.key(name)))
