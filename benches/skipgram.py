"""Times node2vec's skip-gram beside gensim, on facebook-pages from BALLROOM_DATA.

Our time includes drawing the walks. gensim is handed walks that are drawn already.
"""

import json
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

import harness
import links

SPEED_ROWS = (ROW,) = ("Skip-gram",)
LENGTH = 40
PER_NODE = 3
EMBED = (
    "CALL embed({method: 'node2vec', dim: 64, window: 5, negatives: 5,"
    f" walk_length: {LENGTH}, walks_per_node: {PER_NODE}, store: 'z'}})"
)


def run_peer(path: str, threads: str) -> None:
    """Prints what the shell does: the time of training, then each node's vector."""
    from gensim.models import Word2Vec

    walks = [line.split() for line in Path(path).read_text().splitlines()]
    random.Random(0).shuffle(walks)
    peer = Word2Vec(
        vector_size=64, window=5, negative=5, sg=1, sample=0, min_count=0, workers=int(threads)
    )
    peer.build_vocab(walks)
    (seconds,) = harness.timed(1, lambda: peer.train(walks, total_examples=len(walks), epochs=1))
    print(json.dumps({"seconds": seconds}))
    for node in peer.wv.index_to_key:
        print(json.dumps({"id": int(node), "z": peer.wv[node].tolist()}))


def accuracy(run: harness.Run, labels: dict[int, Any]) -> float:
    """How well a logistic regression finds the labels from the vectors."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.preprocessing import normalize

    vectors = {line["id"]: line["z"] for line in run.lines[1:]}
    inputs = normalize([vectors[node] for node in labels])
    classifier = LogisticRegression(C=10, max_iter=300)
    return float(cross_val_score(classifier, inputs, list(labels.values()), cv=3).mean())


def main() -> None:
    if sys.argv[1:2] == ["--be"]:
        return run_peer(*sys.argv[2:])
    options = harness.parser(__doc__).parse_args()
    options.shell = options.shell or harness.build_shell()
    database = links.load(options, "facebook-pages")
    script = f"{EMBED}; MATCH (n) RETURN id(n) AS id, n.z AS z; DROP RESULT z"
    ours = harness.run([*database.command, "-c", script], options.threads)
    walks, _ = database.run(
        f"CALL walks({{length: {LENGTH}, per_node: {PER_NODE}}}) YIELD walk"
        " RETURN [n IN walk | id(n)] AS walk"
    )
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(" ".join(map(str, row["walk"])) + "\n" for row in walks)
        file.flush()
        command = [sys.executable, __file__, "--be", file.name, str(options.threads)]
        peer = harness.run(command, options.threads)

    nodes, _ = database.run("MATCH (n) RETURN id(n) AS id, n.label AS label")
    labels = {node["id"]: node["label"] for node in nodes}
    scores = [accuracy(run, labels) for run in (ours, peer)]
    harness.require(scores[0] >= scores[1] - 0.01, ROW, "our vectors are as good")
    sides = [harness.Side([run.lines[0]["seconds"]], run.megabytes) for run in (ours, peer)]
    note = f"{len(walks) * LENGTH:,} tokens; accuracy {scores[0]:.3f}, against {scores[1]:.3f}"
    harness.compare(ROW, sides[0], {"gensim": sides[1]}, 4, note)


if __name__ == "__main__":
    main()
