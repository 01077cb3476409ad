"""Sets one of whystall's models beside a vendor's on the same seeded random counts. An event's
count follows from its encoding, so a wrong code shows as a wrong value."""
import dataclasses
import functools
import json
import math
import random
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness import BUILD
from oracle import Code, Core, Key, Trial

FACTS = {"core_wide": 1, "tsc_hz": 2.1e9, "duration_seconds": 1.7, "num_packages": 2,
         "num_dies": 2, "num_cpus_online": 96, "cores_per_socket": 24, "chas_per_socket": 30,
         "has_pmem": 0, "source_count": 30}
CYCLES = (Code(0x3C), Code(0, 3))

Words = dict[str, str]


def code_of(words: Words) -> Code:
    return Code(**{item.name: int(words[item.name] or "1", 0)
                   for item in dataclasses.fields(Code) if item.name in words}).general()


def trial(seed: int, facts: dict[str, float]) -> Trial:
    """Counts of one size and counts of many sizes, so that both sides of each min, max and if
    are taken."""
    decades = (0.3, 1.5, 4)[seed % 3]

    @functools.cache
    def count(key: Key) -> float:
        fall = random.Random(f"{seed} {key}").random()
        return 1e9 * 10 ** -(fall * (0.3 if key in CYCLES else decades))

    return Trial(count, FACTS | {"smt_on": seed % 2} | facts)


def probe(name: str, folder: Path | None, requests: Callable[[Any], list[Any]]) -> list[Any]:
    """The model's description, then its answer to each request."""
    command = [str(BUILD / "tests/model-probe"), name, *([str(folder)] if folder else [])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdin and run.stdout
        answers = [json.loads(run.stdout.readline() or "null")]
        for request in requests(answers[0]) if answers[0] else []:
            print(json.dumps(request), file=run.stdin, flush=True)
            answers.append(json.loads(run.stdout.readline()))
    assert run.returncode == 0, f"{name} does not load"
    return answers


def describe(name: str, folder: Path | None = None) -> Any:
    return probe(name, folder, lambda model: [])[0]


def attempt(function: Callable[[Trial], float], run: Trial) -> float | None:
    try:
        return function(run)
    except ArithmeticError:
        return None


def plain(name: str) -> str:
    return re.sub("^tma_|[^a-z0-9]", "", name.lower())


class Comparison:
    """Of the model `name`, or of its part for `pmu`, with the vendor's `core`."""

    def __init__(self, core: Core, name: str, folder: Path | None, pmu: str, trials: int) -> None:
        self.core = core
        self.prefix = pmu + "/" if pmu else ""
        self.trials = [trial(seed, core.facts) for seed in range(trials)]
        whole, *answers = probe(name, folder, self.requests)
        self.model = whole["parts"][pmu] if pmu else whole
        self.results = [dict(zip(whole["metrics"], answer)) for answer in answers]
        metrics: dict[str, Words] = self.model["metrics"]
        ids = {plain(alias): id for id, keys in metrics.items()
               for alias in keys.get("aliases", "").split(";")} | {plain(id): id for id in metrics}
        ids |= {keys["aliases"].split(";")[0].lower(): id for id, keys in metrics.items()
                if folder and "aliases" in keys}
        # The vendor's name for each metric that we have, to our id.
        self.ids = {name: ids.get(name) or ids[plain(name)] for name in core.metrics
                    if name in ids or plain(name) in ids}

    def requests(self, model: Any) -> list[Any]:
        keys = [None if not name.startswith(self.prefix) or "generic" in words
                or "imported" in words else code_of(words) if "event" in words
                else self.core.key(name.removeprefix(self.prefix))
                for name, words in model["events"].items()]
        return [{"facts": run.facts, "counts": [key and run.count(key) for key in keys]}
                for run in self.trials]

    def wrong_values(self) -> Iterator[tuple[str, str]]:
        """Each id whose value differs by more than 1e-9, with the first example."""
        for name, id in self.ids.items():
            for run, results in zip(self.trials, self.results):
                ours = results[self.prefix + id][0]
                theirs = attempt(functools.partial(self.core.value, name), run)
                if ours != theirs and (ours is None or theirs is None or not math.isclose(
                        ours, theirs, rel_tol=1e-9, abs_tol=1e-9)):
                    yield id, f"{ours} for {theirs}, SMT {run.facts['smt_on']}"
                    break

    def wrong_thresholds(self) -> Iterator[str]:
        for name, id in self.ids.items():
            threshold = self.core.metrics[name].threshold
            for run, results in zip(self.trials, self.results) if threshold else []:
                theirs = threshold and attempt(threshold, run)
                if theirs is not None and results[self.prefix + id][1] != theirs:
                    yield id
                    break

    def wrong_parents(self) -> Iterator[str]:
        for name, id in self.ids.items():
            theirs, ours = self.core.metrics[name].parent, self.model["metrics"][id].get("parent")
            if theirs and ours != self.ids.get(theirs, theirs):
                yield id

    def unknown_nodes(self) -> set[str]:
        """The nodes that had a value in no trial."""
        return {id for id, keys in self.model["metrics"].items() if "parent" in keys
                and all(results[self.prefix + id][0] is None for results in self.results)}

    def missing(self, level: int) -> list[str]:
        """The vendor's nodes, down to a level, that we lack."""
        return [name for name, metric in self.core.metrics.items()
                if 0 < metric.level <= level and name not in self.ids]
