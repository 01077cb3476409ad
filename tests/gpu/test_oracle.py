"""The built-in Mali models, and --vendor-data, against Arm's counter database."""
import configparser
import functools
import random
import re
import xml.etree.ElementTree as ElementTree
from typing import Any

import harness
from planted import lines

MALI = harness.SHARED / "vendor/mali"
DATABASE = MALI / "libGPUCounters/specification/database"
BLOCKS = {"GPU Front-end": "front", "Tiler": "tiler", "Memory System": "l2", "Shader Core": "core"}
CONFIG = {"MALI_CONFIG_SHADER_CORE_COUNT": 7, "MALI_CONFIG_L2_CACHE_COUNT": 2,
          "MALI_CONFIG_EXT_BUS_BYTE_SIZE": 32, "MALI_CONFIG_TIME_SPAN": 0.25}


@functools.cache
def builtin(name: str) -> Any:
    """A model file with all that it inherits, as {section: {key: value}}."""
    file = configparser.ConfigParser(interpolation=None, delimiters="=")
    file.optionxform = str  # type: ignore[assignment]
    file.read(harness.SOURCE / f"models/gpu/{name}.ini")
    merged: dict[str, dict[str, str]] = {}
    for parent in filter(None, file["model"].get("inherit", "").split(";")):
        for section, keys in builtin(parent).items():
            merged.setdefault(section, {}).update(keys)
    for removed in file["model"].get("remove", "").split(";"):
        merged.pop(removed, None)
        merged.get("events", {}).pop(removed, None)
    for section in file.sections():
        merged.setdefault(section, {}).update(file[section])
    return merged


@functools.cache
def all_entries() -> list[ElementTree.Element]:
    return [entry for path in sorted((DATABASE / "counterinfo").glob("*.xml"))
            for entry in ElementTree.parse(path).getroot()]


def sources(entry: ElementTree.Element) -> list[str]:
    return [each.text for each in entry if each.tag in ("SourceName", "SourceAlias")]


class Product:
    def __init__(self, info: ElementTree.Element) -> None:
        self.names = [each.text for each in info.findall("Name")]
        self.ids = [each.text for each in info.findall("Id")]
        self.key = info.findtext("DatabaseKey")
        self.entries = {entry.findtext("MachineName"): entry for entry in all_entries()
                        if self.key in (gpu.text for gpu in entry.find("SupportedGPUs"))}
        self.counters = {name: entry for name, entry in self.entries.items() if sources(entry)}

    def random_counts(self, seed: int) -> dict[str, float]:
        generator = random.Random(f"{self.key} {seed}")
        return {name: generator.randrange(1, 10**generator.choice((8, 9)))
                for name in self.counters}

    def value(self, name: str, counts: dict[str, float]) -> float:
        """By Arm's equation."""
        if name in counts or name in CONFIG:
            return (counts | CONFIG)[name]
        equation = " ".join(self.entries[name].findtext("Equation").split())
        return eval(equation, {word: self.value(word, counts)
                               for word in re.findall(r"\bM[Aa]\w+", equation)})


@functools.cache
def products() -> list[Product]:
    return list(map(Product, ElementTree.parse(DATABASE / "Mali-ProductInfo.xml").getroot()))


def one_of_each() -> list[Product]:
    return [product for product in products() if product.names[0].startswith(product.key)
            and not product.names[0].endswith(("AE", "Pro", "Premium"))]


def streamline_name(entry: ElementTree.Element) -> str:
    return f"Mali {entry.findtext('GroupName')}:{entry.findtext('GroupHumanName')}"


def streamline_variable(entry: ElementTree.Element) -> str:
    words = re.findall(r"\w+", streamline_name(entry))
    return "$" + "".join(word[0].upper() + word[1:] for word in words)


SPELLINGS = {
    "hardware": lambda entry: sources(entry)[0],
    "other hardware": lambda entry: sources(entry)[-1].lower(),
    "human": lambda entry: entry.findtext("HumanName"),
    "Streamline": streamline_name,
    "variable": streamline_variable,
}


@harness.needs_shared
class Oracle(harness.Case):
    def report(self, gpu: str, columns: Any, *options: object) -> Any:
        columns = columns | CONFIG
        quoted = [f'"{name}"' for name in columns]
        (self.folder / "counts.csv").write_text(lines([quoted, list(columns.values())]))
        return self.json("report", "--gpu", gpu, *options, "counts.csv")

    def assert_builtin_agrees(self, product: Product, report: Any,
                              counts: dict[str, float]) -> None:
        compared = 0
        for metric, keys in builtin(report["source"]["model"]).items():
            arms = [name for name in keys.get("aliases", "").split(";") if name in product.entries]
            found = report["metrics"].get(metric, {}).get("value")
            if not arms:
                self.assertFalse(found is not None and "Mali" in keys.get("aliases", ""), metric)
                continue
            scale = 100 if product.entries[arms[0]].findtext("Units") == "percent" else 1
            self.assertIsNotNone(found, metric)
            self.assertAlmostEqual(found * scale / product.value(arms[0], counts), 1, 5, metric)
            compared += 1
        self.assertGreaterEqual(compared, 20)

    def test_equations_of_every_product(self) -> None:
        for product in products():
            for seed in range(2):
                with self.subTest(product=product.names, seed=seed):
                    counts = product.random_counts(seed)
                    report = self.report(product.names[seed % len(product.names)], counts)
                    self.assert_builtin_agrees(product, report, counts)

    def test_indexes_and_ids_of_every_product(self) -> None:
        for product in products():
            name = self.report(product.names[0], {"MaliCoreActiveCy": 1})["source"]["model"]
            model = builtin(name)
            for each in product.ids:
                self.assertIn(f"{each[2:]} {product.names[0]}",
                              model["model"]["products"].split(";"))
            layout = ElementTree.parse(DATABASE / f"hardwarelayout/{product.key}.xml").getroot()
            places = {counter.get("name"): (BLOCKS[block.get("type")], counter.get("index"),
                                            counter.get("shift"))
                      for block in layout for counter in block}
            for event, words in model["events"].items():
                with self.subTest(product=product.names, event=event):
                    ours = re.match(r"(front|tiler|l2|core)=(\d+)(?: shift=(\d+))?", words)
                    theirs = [places[alias] for entry in product.counters.values()
                              if event in sources(entry)
                              for alias in sources(entry) if alias in places]
                    self.assertEqual([ours.groups()] if ours else [], theirs)

    def assert_names_agree(self, product: Product, names: Any, label: str) -> None:
        """With `names`, by machine name, each counter that is used must have its own count."""
        counts = product.random_counts(0)
        columns = [(names.get(name, name), count) for name, count in counts.items()]
        random.Random(label).shuffle(columns)
        with self.subTest(product=product.key, spelling=label):
            report = self.report(product.names[0], dict(columns))
            self.assert_builtin_agrees(product, report, counts)

    def test_counters_answer_to_arms_names(self) -> None:
        for product in one_of_each():
            for label, spell in SPELLINGS.items():
                names = {name: spell(entry) for name, entry in product.counters.items()}
                self.assert_names_agree(product, names, label)

    def test_counters_answer_to_gators_and_mesas_names(self) -> None:
        for product in one_of_each():
            short = product.key[5:]
            machine = {source: name for name, entry in product.counters.items()
                       for source in sources(entry)}
            for path in (MALI / f"gator/daemon/events-Mali-{short}_hw.xml",
                         MALI / f"mesa/src/panfrost/perf/{short}.xml"):
                events = [dict(re.findall(r'(\w+)="([^"]*)"', event)) for event in
                          re.findall("<event .*?/>", path.read_text() if path.exists() else "")]
                known = {machine[source]: event for event in events
                         if (source := re.sub(r"ARM_Mali-G\d+_", "", event["counter"])) in machine}
                for form in ("{counter}", "{title}:{name}") if known else ():
                    names = {name: form.format(**event) for name, event in known.items()}
                    self.assert_names_agree(product, names, f"{path.name} {form}")

    def test_derived_columns_stand_in_for_their_counters(self) -> None:
        for product in one_of_each():
            counts = product.random_counts(0)
            for label in ("human", "Streamline", "variable"):
                with self.subTest(product=product.key, spelling=label):
                    columns = {SPELLINGS[label](entry): f"{product.value(name, counts):.12f}"
                               for name, entry in product.entries.items() if not sources(entry)}
                    report = self.report(product.names[0], columns)
                    self.assert_builtin_agrees(product, report, counts)

    def test_vendor_data_has_every_equation(self) -> None:
        for product in one_of_each():
            counts = product.random_counts(1)
            columns = {streamline_name(product.entries[name]): counts[name] for name in counts}
            report = self.report(product.names[0], columns, "--vendor-data", MALI.parent)
            self.assertEqual(report["notes"], [])
            self.assert_builtin_agrees(product, report, counts)
            for name in product.entries.keys() - counts.keys():
                with self.subTest(product=product.key, equation=name):
                    expected = product.value(name, counts)
                    self.assertAlmostEqual(report["metrics"][name]["value"], expected,
                                           delta=1e-6 * abs(expected))

    def test_vendor_data_gives_a_newer_gpu_the_diagnosis(self) -> None:
        for source in DATABASE.rglob("*.xml"):
            copy = self.folder / "db" / str(source.relative_to(DATABASE)).replace("i G1", "i G2")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(source.read_text().replace("Mali G1", "Mali G2"))
        counts = {"EXEC_CORE_ACTIVE": 1000, "VARY_SLOT_32": 3000, "VARY_SLOT_16": 600}
        report = self.report("Mali G2-Pro", counts, "--vendor-data", "db")
        self.assertEqual(report["source"]["model"], "g2")
        self.assertAlmostEqual(report["metrics"]["gpu_varying"]["value"], 0.9)
        (self.folder / "db/hardwarelayout/Mali G2.xml").write_text("<HardwareLayout>\n<")
        done = self.whystall("report", "--gpu", "G2", "--vendor-data", "db", "counts.csv", status=2)
        self.assertIn("Mali G2.xml, line 2", done.stderr)


if __name__ == "__main__":
    harness.main()
