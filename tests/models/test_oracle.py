"""The built-in models beside the vendors' files: formulas, trees, encodings and constraints."""
import re
import unittest
from collections.abc import Iterator
from itertools import chain

import harness
import platforms
from comparison import Comparison, Words, code_of, describe
from oracle import ARM, INTEL, LINUX, Code, Entry, IntelCore, first_limit, number, read
from platforms import MISPLACED, Platform

TRIALS = 36
FALLBACKS = ("generic", "pmuv3")
# Levels that a model has in full, where that is not 4.
DEPTHS = {"haswell": 2, "broadwell": 2}


def listed_differences() -> set[tuple[str, str]]:
    """Each model and node in the manual's table."""
    section = (harness.SOURCE / "docs/cpus.md").read_text().split("## Differences")[1]
    rows = [line.split("|") for line in section.split("\n## ")[0].splitlines() if line[:3] == "| `"]
    return {(model, node) for row in rows for model in re.findall("`(.*?)`", row[1])
            for node in re.findall("`(.*?)`", row[2])}


def compare(platform: Platform, trials: int = TRIALS) -> Comparison:
    return Comparison(platform.core, platform.identity, None, platform.pmu, trials)


def counters(text: str) -> set[int]:
    """Of "0-3" or "0,1,2,3"."""
    ends = [int(end) for end in re.findall(r"\d+", text)]
    return set(range(ends[0], ends[1] + 1) if "-" in text else ends)


@harness.needs_shared
class Formulas(unittest.TestCase):
    comparisons: list[Comparison]

    @classmethod
    def setUpClass(cls) -> None:
        """Intel's own files give the P-cores. Linux's copies of those follow other releases."""
        e_cores = (one for one in platforms.linux_intel() if "tma_nuke" in one.core.metrics)
        every = chain(platforms.intel(), e_cores, [platforms.per_thread()], platforms.linux_amd(),
                      platforms.arm(), platforms.linux_arm())
        cls.comparisons = [compare(one) for one in every if one.core.metrics
                           and describe(one.identity)["name"] not in FALLBACKS]

    def test_values_differ_only_where_the_manual_says(self) -> None:
        found = {(one.model["name"], id): example
                 for one in self.comparisons for id, example in one.wrong_values()}
        listed = listed_differences()
        self.assertEqual({key: found[key] for key in found.keys() - listed}, {})
        self.assertEqual(listed - found.keys(), set())

    def test_trees_have_the_vendors_nodes_and_shape(self) -> None:
        self.assertGreater(sum(len(one.ids) for one in self.comparisons), 1800)
        for one in self.comparisons:
            with self.subTest(one.model["name"]):
                self.assertEqual(one.missing(DEPTHS.get(one.model["name"], 4)), [])
                self.assertEqual(set(one.wrong_parents()) - MISPLACED, set())
                self.assertEqual(one.unknown_nodes(), set())

    def test_nodes_have_intels_limits(self) -> None:
        limits = [(one.model["name"], id, one.core.metrics[name].limit,
                   one.model["metrics"][id].get("threshold", ""))
                  for one in self.comparisons for name, id in one.ids.items()]
        limits = [row for row in limits if row[2]]
        self.assertGreater(len(limits), 1000)
        for model, id, limit, ours in limits:
            self.assertAlmostEqual(first_limit(ours), limit, msg=f"{model} {id}")

    def test_deep_trees_reach_remote_memory_and_single_ports(self) -> None:
        for one in self.comparisons:
            if "l1_bound" in one.model["metrics"]:
                deep = [name for name in one.missing(6)
                        if re.search(r"port_\d|(local|remote)_(mem|dram|cache)", name)]
                self.assertEqual(deep, [], one.model["name"])

    def test_nodes_that_differ_follow_the_formula_that_the_manual_names(self) -> None:
        code = {"code_l2_hit", "code_l2_miss", "code_stlb_hit", "code_stlb_miss"}
        snoops = {"contested_accesses", "data_sharing", "l3_hit_latency"}
        alder = INTEL / "ADL/metrics/alderlake_metrics_goldencove_core.json"
        sapphire = INTEL / "SPR/metrics/sapphirerapids_metrics.json"
        for folder, model, lock in (("MTL", "redwoodcove", alder), ("LNL", "lioncove", sapphire),
                                    ("ARL", "lioncove-arl", sapphire)):
            events, = INTEL.glob(f"{folder}/events/*cove_core.json")
            own, = INTEL.glob(f"{folder}/metrics/*cove_core.json")
            for metrics, nodes in ((own, snoops), (alder, code), (lock, {"lock_latency"})):
                one = Comparison(IntelCore(events, metrics, mend=True), model, None, "", TRIALS)
                one.ids = {node: node for node in nodes}
                self.assertEqual(dict(one.wrong_values()), {}, model)


@harness.needs_shared
class Events(unittest.TestCase):
    def each_event(self) -> Iterator[tuple[Platform, Words, str, Words]]:
        """With its platform and its model's settings."""
        for platform in chain(platforms.intel(), platforms.linux_amd(), platforms.arm()):
            whole = describe(platform.identity)
            model = whole["parts"][platform.pmu] if platform.pmu else whole
            for name, words in model["events"].items():
                if "event" in words and whole["name"] not in FALLBACKS:
                    yield platform, model["settings"], name, words

    @staticmethod
    def spellings(name: str, words: Words) -> list[str]:
        """perf's topdown-* names stand for other codes on E-cores, so they are left out."""
        plain, colon, modifiers = name.partition(":")
        aliases = [alias for alias in words.get("alias", "").split(";") if "-" not in alias]
        return [name, *aliases, *([f"{plain}_P:{modifiers}"] if colon else [])]

    def test_every_name_of_every_event_has_the_vendors_code(self) -> None:
        checked = 0
        for platform, _, name, words in self.each_event():
            keys = map(platform.core.key, self.spellings(name, words))
            with self.subTest(platform=platform.label, event=name):
                self.assertEqual({key for key in keys if isinstance(key, Code)}, {code_of(words)})
            checked += 1
        self.assertGreater(checked, 2000)

    def check_constraints(self, entry: Entry, settings: Words, words: Words) -> None:
        with_smt = set(range(int(settings["counters"])))
        without = set(range(int(settings.get("counters_smt_off", settings["counters"]))))
        ours = counters(words["counters"]) if "counters" in words else without
        self.assertEqual("alone" in words, bool(number(entry, "TakenAlone")))
        if "precise" in words:
            self.assertTrue(number(entry, "PEBS") or number(entry, "Precise"))
        if entry["Counter"].startswith("Fixed"):
            self.assertEqual(words.get("fixed"), entry["Counter"][-1])
            self.assertLess(int(words["fixed"]), int(settings["fixed_counters"]))
        elif settings["title"] == "Intel P-core":  # it has the counters that all such cores have
            self.assertEqual(ours, counters(entry["Counter"]) & with_smt)
        else:
            self.assertEqual(ours & with_smt, counters(entry["Counter"]))
            self.assertEqual(ours, counters(entry.get("CounterHTOff", entry["Counter"])))

    def test_every_event_has_the_vendors_constraints(self) -> None:
        checked = 0
        for platform, settings, name, words in self.each_event():
            entries = (platform.core.events.get(spelling.lower().split(":")[0], {})
                       for spelling in self.spellings(name, words))
            # The top-down events of fixed counters 4 to 6 are counted by their general twins.
            entry = next((entry for entry in entries if "Counter" in entry
                          and not re.fullmatch("Fixed counter [4-6]", entry["Counter"])), None)
            if entry:
                with self.subTest(platform=platform.label, event=name):
                    self.check_constraints(entry, settings, words)
                checked += 1
        self.assertGreater(checked, 1800)


@harness.needs_shared
class Identities(unittest.TestCase):
    def test_intel_cpus_that_share_a_file_share_a_model(self) -> None:
        models: dict[str, set[str]] = {}
        for row in platforms.intel_rows():
            if platforms.has_core_events(row):
                model = describe(platforms.identity_of(row))
                pmu = platforms.PMUS[row["Core Role Name"]]
                name = model["parts"][pmu]["name"] if pmu else model["name"]
                models.setdefault(row["Filename"], set()).add(name)
        for path, names in models.items():
            self.assertEqual(len(names), 1, path)
            self.assertNotIn(names.pop(), FALLBACKS, path)

    def test_amd_cpus_get_the_generation_that_linux_gives_them(self) -> None:
        rows = (LINUX / "arch/x86/mapfile.csv").read_text().splitlines()
        for family in (23, 25, 26):
            for model in range(1, 0x100, 0x10):
                identity = f"AuthenticAMD-{family}-{model:X}"
                folder = next(row.split(",")[2] for row in rows if re.fullmatch(
                    row.split(",")[0].replace("[:xdigit:]", "0-9A-F"), identity))
                self.assertEqual(describe(identity + "-1")["name"],
                                 "generic" if folder == "amdzen1" else folder[3:], identity)

    def test_neoverse_cores_get_the_model_that_arm_gives_them(self) -> None:
        mapping, = ARM.glob("tools/**/mapping.json")
        for key, entry in read(mapping).items():
            midr = key if len(key) == 10 else f"{key[:4]}0f{key[4:]}0"
            name = re.sub("_r.p[012]|_pmu", "", entry["name"]).replace("_", "-")
            self.assertEqual(describe(midr)["name"], name if "neoverse" in name else "pmuv3")


if __name__ == "__main__":
    harness.main()
