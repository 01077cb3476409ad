"""Which of the vendors' files describe which processor."""
import csv
import functools
from collections.abc import Iterator
from dataclasses import dataclass

from oracle import ARM, INTEL, LINUX, ArmCore, Core, IntelCore, LinuxCore, read

PMUS = {"": "", "Core": "cpu_core", "Atom": "cpu_atom", "LowPower_Atom": "cpu_lowpower"}

# Linux's folder, and an identity that it describes.
LINUX_INTEL = {"skylake": "5E", "icelake": "7E", "alderlake": "97", "alderlaken": "BE",
               "sapphirerapids": "8F", "meteorlake": "AA", "graniterapids": "AD",
               "sierraforest": "AF", "lunarlake": "BD", "arrowlake": "C5"}
LINUX_AMD = {"amdzen1": "23-1", "amdzen2": "23-31", "amdzen3": "25-1", "amdzen4": "25-11",
             "amdzen5": "26-2", "amdzen6": "26-50"}
ARM_SLOTS = {0xD40: 8, 0xD49: 5, 0xD4F: 8, 0xD83: 10, 0xD8E: 5}
# Intel's files for SKX, CLX and RKL give these parents that contradict their levels.
MISPLACED = {"serializing_operation", "nop_instructions"}


@dataclass
class Platform:
    label: str
    identity: str
    pmu: str
    core: Core


@functools.cache
def intel_rows() -> list[dict[str, str]]:
    with open(INTEL / "mapfile.csv") as file:
        return [row for row in csv.DictReader(file, restval="")]


def identity_of(row: dict[str, str]) -> str:
    key = row["Family-model"]
    return key[:key.index("[")] + key[-2] if "[" in key else key + "-1"


def has_core_events(row: dict[str, str]) -> bool:
    return row["EventType"] in ("core", "hybridcore") and (INTEL / row["Filename"][1:]).exists()


def intel_core(row: dict[str, str]) -> Core:
    metrics = [INTEL / other["Filename"][1:] for other in intel_rows()
               if other["EventType"] == "metrics"
               and all(other[key] == row[key] for key in ("Family-model", "Core Role Name"))]
    return IntelCore(INTEL / row["Filename"][1:], metrics[0] if metrics else None)


@functools.cache
def intel() -> list[Platform]:
    """One for each file of core events, and for each way of using it."""
    found: dict[tuple[str, str], Platform] = {}
    for row in intel_rows():
        pmu = PMUS[row["Core Role Name"]]
        key = row["Filename"], pmu
        if has_core_events(row) and key not in found:
            label = row["Filename"].split("/")[1] + (pmu and "/" + pmu)
            found[key] = Platform(label, identity_of(row), pmu, intel_core(row))
    return list(found.values())


def linux_intel() -> Iterator[Platform]:
    for folder, model in LINUX_INTEL.items():
        for row in intel_rows():
            if row["Family-model"] == f"GenuineIntel-6-{model}" and has_core_events(row):
                pmu = PMUS[row["Core Role Name"]]
                events = IntelCore(INTEL / row["Filename"][1:], None)
                core = LinuxCore(LINUX / "arch/x86" / folder, pmu or "cpu", events=events)
                if "tma_retiring" in core.metrics:
                    yield Platform(folder + (pmu and "/" + pmu), identity_of(row), pmu, core)


def per_thread() -> Platform:
    """Only Linux's formulas provide for a thread that may not count its whole core. They still
    read one event of the whole core, which gets here the estimate that the manual gives."""
    platform = next(linux_intel())
    assert isinstance(platform.core, LinuxCore)
    platform.core.facts = {"core_wide": 0, "smt_on": 1}
    for name in ("tma_bad_speculation", "tma_backend_bound"):
        platform.core.formulas[name] = platform.core.formulas[name].replace(
            "INT_MISC.RECOVERY_CYCLES_ANY / 2",
            "INT_MISC.RECOVERY_CYCLES * tma_info_core_core_clks / tma_info_thread_clks")
    return platform


def linux_amd() -> Iterator[Platform]:
    for folder, model in LINUX_AMD.items():
        core = LinuxCore(LINUX / "arch/x86" / folder)
        yield Platform(folder, f"AuthenticAMD-{model}-0", "", core)


def linux_arm() -> Iterator[Platform]:
    for row in csv.reader((LINUX / "arch/arm64/mapfile.csv").read_text().splitlines()):
        if row and row[0].startswith("0x"):
            midr = int(row[0], 16)
            slots = ARM_SLOTS.get(midr >> 4 & 0xFFF, 0)
            core = LinuxCore(LINUX / "arch/arm64" / row[2], midr=midr, slots=slots)
            core.facts = {} if slots else {"slots": 4}
            yield Platform(row[2], row[0], "", core)


def arm() -> Iterator[Platform]:
    for path in sorted(ARM.glob("data/pmu/cpu/*/*.json")):
        product = read(path)["product_configuration"]
        implementer, part, major, minor = (
            int(str(product[key]), 0)
            for key in ("implementer", "part_num", "major_revision", "minor_revision"))
        midr = implementer << 24 | major << 20 | 0xF << 16 | part << 4 | minor
        yield Platform(path.stem, f"{midr:#018x}", "", ArmCore(path))
