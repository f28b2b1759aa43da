"""Measures embeddings and their communities on real graphs, through the shell's procedures.

Each figure is the median over the seeds. BALLROOM_DATA names the folder of the data sets.
"""

import argparse
import json
import os
import shutil
import statistics
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
import inputs
import quality_protocol

Figures = dict[str, float]
Options = Mapping[str, object]

# Each ablation differs from `default` in one thing.
MODELS: dict[str, Options] = {
    "default": {},
    "paper": {"preset": "paper"},
    "propagate": {"method": "propagate"},
    "no-ballroom": {"ballroom_length": 1},
    "no-popularity": {"popularity": 0},
    "eight-rounds": {"rounds": 8},
    "cluster-loss": {"method": "dpmm"},
    "paper-cluster-loss": {"method": "dpmm", "preset": "paper"},
}
TASKS = {"topology": ["topology"], "time": ["time"], "both": ["topology", "time"]}


@dataclass(frozen=True)
class Labelled:
    """A data set with a ground truth, of which `patterns` may pick a part after `change`."""

    folder: str
    classes: int
    features: tuple[str, ...] = ()
    truth: str = "label"
    patterns: str | None = None
    change: str = ""


LABELLED = {
    "cora": Labelled("cora", 7, ("features",)),
    "cora-noise": Labelled(
        "cora",
        7,
        ("features", "noise"),
        change="MATCH (p:Paper) SET p.noise = toString(id(p) % 5);",
    ),
    "citeseer": Labelled("citeseer", 6, ("features",)),
    "email-eu-core": Labelled("email-eu-core", 42),
    "primary-school": Labelled("primary-school", 11),
    "facebook-pages": Labelled("facebook-pages", 4, ("features",)),
    "dblp": Labelled("dblp", 22, ("title",)),
    "dblp-areas": Labelled("dblp", 7, ("title",), "area", "(:Paper), ()-[:AUTHORED]->()"),
}


@dataclass(frozen=True)
class Bench:
    shell: Path
    threads: int
    data: Path

    def run(self, database: Path, script: str, **parameters: object) -> harness.Run:
        command: list[str | Path] = [self.shell, database, "--format", "jsonl", "-c", script]
        for name, value in parameters.items():
            command += ["--param", f"{name}={json.dumps(value)}"]
        return harness.run(command, self.threads)

    def manifest(self, name: str) -> Any:
        return json.loads((self.data / name / "dataset.json").read_text())

    def copy_of(self, name: str, load: str, scratch: Path) -> Path:
        """A copy of the database that `load` makes, which is kept for later runs."""
        kept = inputs.cache() / f"quality-{name}"
        if not kept.exists():
            self.run(scratch / "loaded", load)
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(scratch / "loaded", kept)
        return Path(shutil.copytree(kept, scratch / "database"))


def loading(manifest: Any, folder: Path) -> str:
    """The statements that load a data set."""
    script = ""
    for table in manifest["nodes"] + manifest["edges"]:
        ends = ("from", "to") if "from" in table else ()
        options = [f"{end} = '{table[end]}'" for end in ends] or ["key = 'id'"]
        if "time" in next(quality_protocol.rows_of(folder / table["file"])):
            options.append("valid_at = 'time'")
        path = json.dumps(str(folder / table["file"]))
        script += f"COPY {table['type']} FROM {path} ({', '.join(options)});"
    return script


def labels(bench: Bench, name: str, options: Options, scratch: Path) -> Figures:
    """How well the communities, and a classifier on the vectors, match the ground truth."""
    labelled = LABELLED[name]
    manifest = bench.manifest(labelled.folder)
    load = loading(manifest, bench.data / labelled.folder)
    database = bench.copy_of(labelled.folder, load, scratch)
    graph = "'part', " if labelled.patterns else ""
    script = labelled.change
    script += f"CREATE SUBGRAPH part AS {labelled.patterns};" if labelled.patterns else ""
    truth = f"truth: '{labelled.truth}', label: '{manifest['labelled_type']}'"
    training = {**options, **({"features": labelled.features} if labelled.features else {})}

    if options.get("method") == "dpmm":
        script += (
            f"CALL communities({graph}$o); CALL evaluate_communities({{community: 'c', {truth}}})"
        )
        stored, found = bench.run(database, script, o={**training, "store": "c"}).lines
        return {"nmi": found["nmi"], "k": stored["communities"], "seconds": stored["seconds"]}

    mixing = {key: options[key] for key in ("preset", "seed") if key in options}
    script += f"""
        CALL embed({graph}$o); CALL evaluate_embedding({graph}{{embedding: 'z', {truth}}});
        CALL communities({graph}$unknown); CALL evaluate_communities({{community: 'c', {truth}}});
        CALL communities({graph}$given); CALL evaluate_communities({{community: 'd', {truth}}})"""
    embedded, classified, stored, found, _, given = bench.run(
        database,
        script,
        o={**training, "store": "z"},
        unknown={**mixing, "embedding": "z", "store": "c"},
        given={**mixing, "embedding": "z", "store": "d", "k": labelled.classes},
    ).lines
    return {
        "nmi": found["nmi"],
        "k": stored["communities"],
        "nmi_k_given": given["nmi"],
        "accuracy": classified["accuracy"],
        "seconds": embedded["seconds"],
    }


def protocol(bench: Bench, name: str, options: Options, scratch: Path) -> Figures:
    """The MGTCOM paper's five measures, and their leak-free forms."""
    manifest = bench.manifest(name)
    split = quality_protocol.Split(manifest, bench.data / name, int(str(options["seed"])))
    split.write(scratch)
    script = loading(manifest, scratch)
    nodes = [f"(:{table['type']})" for table in manifest["nodes"]]
    for graph, parts in [("training", 1), ("known", 2)]:
        edges = [
            f"()-[:{table['type']} {{part: {part}}}]->()"
            for table in manifest["edges"]
            for part in range(parts)
        ]
        script += f"CREATE SUBGRAPH {graph} AS {', '.join(nodes + edges)};"
    script += """CALL embed('training', $o);
        CALL embed('known', {model: 'z'}) YIELD node, embedding RETURN node.id AS id, embedding"""
    training = {**options, **quality_protocol.OPTIONS[name], "store": "z"}
    if options.get("method") == "propagate":
        training.pop("relation", None)
    embedded, *rows = bench.run(scratch / "database", script, o=training).lines
    vectors = {str(row["id"]): row["embedding"] for row in rows}
    return {**split.score(vectors), "seconds": embedded["seconds"]}


def scale(bench: Bench, name: str, options: Options, scratch: Path) -> Figures:
    """The time and memory of `embed` on the main benchmark graph, at the scale `name`."""
    graph = inputs.lfr(float(name))
    nodes, edges = (json.dumps(str(path)) for path in (graph.nodes, graph.edges))
    load = f"""COPY P FROM {nodes} (key = 'id');
        COPY K FROM {edges} (from = 'P', to = 'P', valid_at = 'ts')"""
    database = bench.copy_of(graph.folder.name, load, scratch)
    run = bench.run(database, "CALL embed($o)", o={**options, "store": "z"})
    return {"seconds": run.lines[0]["seconds"], "megabytes": run.megabytes}


# Each row's measure, and its usual data sets and tasks.
ROWS: dict[str, tuple[Callable[[Bench, str, Options, Path], Figures], list[str], list[str]]] = {
    "labels": (labels, list(LABELLED), ["topology"]),
    "protocol": (protocol, list(quality_protocol.OPTIONS), list(TASKS)),
    "scale": (scale, ["1"], ["both"]),
}


def compare(bench: Bench, row: str, arguments: argparse.Namespace) -> None:
    measure, sets, tasks = ROWS[row]
    for name in arguments.sets or sets:
        for model in arguments.models:
            if row != "labels" and MODELS[model].get("method") == "dpmm":
                continue
            for task in [None] if model == "propagate" else arguments.tasks or tasks:
                options = {**MODELS[model], **({"tasks": TASKS[task]} if task else {})}
                runs = []
                for seed in range(arguments.seeds):
                    with tempfile.TemporaryDirectory() as scratch:
                        settings = {**options, **arguments.options, "seed": seed}
                        runs.append(measure(bench, name, settings, Path(scratch)))
                medians = {
                    key: round(statistics.median(run[key] for run in runs), 3) for key in runs[0]
                }
                about = {"set": name, "model": model, "tasks": task, "seeds": len(runs)}
                harness.report(row, bench.threads, **about, **arguments.options, **medians)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=["labels", "protocol"])
    parser.add_argument("--sets", nargs="+", help="of the one row that is named")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["default"])
    parser.add_argument("--tasks", nargs="+", choices=TASKS)
    parser.add_argument("--options", type=json.loads, default={}, help="for `embed`, as JSON")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    if "BALLROOM_DATA" not in os.environ:
        parser.error("set BALLROOM_DATA to the folder of the data sets")
    shell = arguments.shell or harness.build_shell()
    bench = Bench(shell, arguments.threads, Path(os.environ["BALLROOM_DATA"]).resolve())
    for row in arguments.rows:
        compare(bench, row, arguments)


if __name__ == "__main__":
    main()
