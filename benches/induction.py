"""Measures embeddings of nodes that training never saw, through the shell."""

import json
import os
import random
import re
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
import inputs

# Each data set's node type, edge type and features.
DATA_SETS = {
    "cora": ("Paper", "CITES", ["features"]),
    "citeseer": ("Paper", "CITES", ["features"]),
    "facebook-pages": ("Page", "LIKES", ["features"]),
    "email-eu-core": ("Person", "EMAILED", []),
    "primary-school": ("Person", "CONTACT", []),
}
SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MOST_COMMITS = 1_000


@dataclass(frozen=True)
class Shell:
    """The shell on one database."""

    program: Path
    database: str
    threads: int

    def run(self, statements: Sequence[str]) -> tuple[list[dict[str, Any]], list[float]]:
        """The rows of a new process, and the milliseconds of each statement."""
        options = ["--format", "jsonl", "--timing", "--threads", str(self.threads)]
        command = [str(self.program), self.database, *options]
        done = subprocess.run(
            command, input=";".join(statements), capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise RuntimeError(done.stderr[-2000:])
        times = re.findall(r"^Time: ([\d.]+) ms", done.stderr, re.MULTILINE)
        return list(map(json.loads, done.stdout.splitlines())), list(map(float, times))


def data(name: str) -> Path:
    return Path(os.environ["BALLROOM_DATA"]).resolve() / name


def unseen(shell: Shell, name: str, seed: int) -> dict[str, float]:
    """Label accuracy on a quarter of the nodes, with and without them in training."""
    from sklearn.linear_model import LogisticRegression

    node, edge, features = DATA_SETS[name]
    rows, _ = shell.run(
        [
            f"COPY N FROM '{data(name)}/nodes-{node}.csv.gz'",
            f"COPY E FROM '{data(name)}/edges-{edge}.csv.gz' (from = 'N', to = 'N')",
            "MATCH (n:N) SET n.shown = true RETURN n.id AS id ORDER BY id",
        ]
    )
    late = random.Random(seed).sample([row["id"] for row in rows], len(rows) // 4)
    commits = min(len(late), MOST_COMMITS)
    show = "UNWIND {} AS id MATCH (n:N {{id: id}}) SET n.shown = {}"
    options = f"features: {features}, seed: {seed}"
    shell.run(
        [
            show.format(late, "false"),
            "CREATE SUBGRAPH shown AS (a:N WHERE a.shown), (a)-[:E]->(b:N WHERE b.shown)",
            f"CALL embed({{{options}, store: 'trained'}})",
            f"CALL embed('shown', {{{options}, store: 'maintained', maintain: true}})",
            "CALL embed({model: 'maintained', store: 'applied'})",
            *(show.format(late[first::commits], "true") for first in range(commits)),
        ]
    )
    rows, _ = shell.run(["MATCH (n:N) RETURN n.id, n.label, n.trained, n.applied, n.maintained"])
    held_out = set(late)

    def examples(result: str, is_late: bool) -> tuple[list[Any], list[Any]]:
        some = [row for row in rows if (row["n.id"] in held_out) == is_late]
        return [row[f"n.{result}"] for row in some], [row["n.label"] for row in some]

    def accuracy(result: str) -> float:
        classifier = LogisticRegression(C=10, max_iter=1000).fit(*examples(result, False))
        return float(classifier.score(*examples(result, True)))

    return {result: accuracy(result) for result in ["trained", "applied", "maintained"]}


def commit(shell: Shell, scale: float, repeats: int = 100) -> dict[str, Any]:
    """The milliseconds that it takes to commit one node, with and without maintained results."""
    graph = inputs.lfr(scale)
    generator = random.Random(0)
    keys = iter(range(graph.node_count, 2 * graph.node_count))

    def new_node(beside_hub: bool) -> str:
        ends = generator.sample(range(graph.node_count), 3)
        ends[0] = -1 if beside_hub else ends[0]
        return (
            "MATCH (a:P {{id: {}}}), (b:P {{id: {}}}), (c:P {{id: {}}})".format(*ends)
            + f" CREATE (n:P {{id: {next(keys)}, age: 30}})"
            + ", (n)-[:K]->(a), (n)-[:K]->(b), (n)-[:K]->(c)"
        )

    def timed(beside_hub: bool) -> dict[str, float]:
        _, (first, *rest) = shell.run([new_node(beside_hub) for _ in range(repeats + 1)])
        return {"first": first, "median": statistics.median(rest), "worst": max(rest)}

    shell.run(
        [
            f"COPY P FROM '{graph.nodes}'",
            f"COPY K FROM '{graph.edges}' (from = 'P', to = 'P')",
        ]
    )
    figures = {"plain": timed(False)}
    # How long it trained has no bearing on a commit.
    options = "features: ['age', 'city'], epochs: 0"
    shell.run(
        [
            f"CALL embed({{{options}, store: 'z', maintain: true}})",
            "CALL communities({embedding: 'z', store: 'c', maintain: true})",
        ]
    )
    figures["maintained"] = timed(False)
    shell.run(
        ["CREATE (hub:P {id: -1}) WITH hub MATCH (n:P) WHERE n.id >= 0 CREATE (n)-[:K]->(hub)"]
    )
    return {"nodes": graph.node_count, **figures, "beside_hub": timed(True)}


def sentences(shell: Shell, count: int = 2_000) -> dict[str, float]:
    """Titles a second, loading the model included, beside `transformers`."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    options = f"method: 'propagate', features: ['title'], text_model: '{SENTENCE_MODEL}'"
    call = f"CALL embed('some', {{{options}}}) YIELD node RETURN count(*)"
    rows, _ = shell.run(
        [
            f"COPY Paper FROM '{data('dblp')}/nodes-Paper.csv.gz'",
            f"CREATE SUBGRAPH some AS (p:Paper WHERE id(p) % 4294967296 < {count})",
            "USE some MATCH (p) RETURN DISTINCT p.title AS title",
        ]
    )
    ours = min(shell.run([call, call])[1]) / 1000
    titles = sorted((row["title"] for row in rows), key=len)
    torch.set_num_threads(shell.threads)
    tokenizer = AutoTokenizer.from_pretrained(SENTENCE_MODEL)
    model = AutoModel.from_pretrained(SENTENCE_MODEL)

    def peer() -> None:
        for first in range(0, len(titles), 32):
            with torch.inference_mode():
                model(**tokenizer(titles[first : first + 32], padding=True, return_tensors="pt"))

    return {"ours": len(titles) / ours, "transformers": len(titles) / min(harness.timed(2, peer))}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("row", choices=["unseen", "commit", "sentences"])
    parser.add_argument("--sets", nargs="+", choices=DATA_SETS, default=list(DATA_SETS))
    parser.add_argument("--seeds", type=int, default=3)
    inputs.add_scale(parser)
    arguments = parser.parse_args()
    program = arguments.shell or harness.build_shell()
    with tempfile.TemporaryDirectory() as folder:

        def shell(name: str) -> Shell:
            return Shell(program, f"{folder}/{name}", arguments.threads)

        if arguments.row == "commit":
            harness.report("commit", arguments.threads, **commit(shell("db"), arguments.scale))
        elif arguments.row == "sentences":
            harness.report("sentences", arguments.threads, **sentences(shell("db")))
        else:
            for name in arguments.sets:
                runs = [
                    unseen(shell(f"{name}{seed}"), name, seed) for seed in range(arguments.seeds)
                ]
                medians = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
                harness.report("unseen", arguments.threads, data=name, **medians)


if __name__ == "__main__":
    main()
