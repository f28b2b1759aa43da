"""The MGTCOM paper's evaluation, as its code does it, and the same without its leaks."""

import csv
import gzip
import json
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import igraph
import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

# The options of `embed` for each data set, and into how many bins its times go.
OPTIONS: dict[str, dict[str, object]] = {
    "imdb": {"features": ["keywords"]},
    "dblp": {"features": ["title"]},
    "icews": {"relation": "relation"},
}
BINS = {"imdb": 7, "dblp": 7, "icews": 10}
KEYWORDS = 80
CLUSTERS = 20
MOST_ROWS = 5_000
TRAINING, VALIDATION, TEST = range(3)

Row = dict[str, str]


def rows_of(path: Path) -> Iterator[Row]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


class Split:
    """A data set whose linked pairs are dealt 80:10:10 into training, validation and test.

    The paper deals single edges, so that a repeated pair can be in both training and test.
    """

    def __init__(self, manifest: Any, folder: Path, seed: int) -> None:
        self.bins, self.seed = BINS[folder.name], seed
        self.generator = np.random.default_rng(seed)
        self.tables = {
            table["file"]: list(rows_of(folder / table["file"]))
            for table in manifest["nodes"] + manifest["edges"]
        }
        by_type = [self.tables[table["file"]] for table in manifest["nodes"]]
        self.nodes = [row for rows in by_type for row in rows]
        self.types = np.repeat(range(len(by_type)), [len(rows) for rows in by_type])
        self.edges = [row for table in manifest["edges"] for row in self.tables[table["file"]]]
        index = {row["id"]: at for at, row in enumerate(self.nodes)}
        self.ends = np.array([(index[row["source"]], index[row["target"]]) for row in self.edges])
        self.pairs, of_edges = np.unique(np.sort(self.ends), axis=0, return_inverse=True)
        self.parts = self.generator.choice(3, len(self.pairs), p=[0.8, 0.1, 0.1])
        for row, part in zip(self.edges, self.parts[of_edges], strict=True):
            row["part"] = str(part)
        flag_keywords([row for row in self.nodes if "plot_keywords" in row])

    def write(self, folder: Path) -> None:
        """Writes the tables with only the columns that a model may see."""
        allowed = {"id", "source", "target", "time", "part", "title", "keywords", "relation"}
        for name, rows in self.tables.items():
            with gzip.open(folder / name, "wt", 1, "utf-8", newline="") as file:
                columns = [column for column in rows[0] if column in allowed]
                writer = csv.DictWriter(file, columns, extrasaction="ignore")
                writer.writeheader()
                writer.writerows(rows)

    def score(self, by_id: Mapping[str, Sequence[float]]) -> dict[str, float]:
        vectors = np.array([by_id[row["id"]] for row in self.nodes], dtype=np.float32)
        # With vectors of length 1, this is k-means by inner product.
        means = KMeans(CLUSTERS, n_init=5, max_iter=30, random_state=self.seed)
        centres = normalize(means.fit(normalize(vectors)).cluster_centers_)
        clusters = (vectors @ centres.T).argmax(axis=1)
        random.seed(self.seed)
        louvain = igraph.Graph(len(vectors), self.pairs.tolist()).community_multilevel().membership
        known = igraph.Graph(len(vectors), self.pairs[self.parts != TEST].tolist())
        eras, chosen = self.eras(), self.generator.permutation(len(vectors))[:MOST_ROWS]
        return {
            "link_accuracy": accuracy(*self.links(vectors, match_types=False), hold_out=False),
            "time_accuracy": accuracy(vectors[chosen], eras[chosen], hold_out=False),
            "time_nmi": normalized_mutual_info_score(eras, clusters),
            "louvain_nmi": normalized_mutual_info_score(louvain, clusters),
            "modularity": known.modularity(clusters.tolist()),
            "leak_free_link_accuracy": accuracy(
                *self.links(vectors, match_types=True), hold_out=True
            ),
            "leak_free_time_accuracy": accuracy(vectors[chosen], eras[chosen], hold_out=True),
        }

    def links(self, vectors: Any, match_types: bool) -> tuple[Any, Any]:
        """The inner products of test pairs and of as many unlinked ones, shuffled, and which is which."""
        true = self.generator.permutation(self.pairs[self.parts == TEST])[:MOST_ROWS]
        linked = set(map(tuple, self.pairs.tolist()))
        of_types = [np.flatnonzero(self.types == kind) for kind in range(self.types[-1] + 1)]
        false: list[tuple[int, ...]] = []
        while len(false) < len(true):
            pools = [
                of_types[self.types[end]] if match_types else len(vectors)
                for end in true[len(false)]
            ]
            pair = tuple(sorted(int(self.generator.choice(pool)) for pool in pools))
            if pair[0] != pair[1] and pair not in linked:
                false.append(pair)
        order = self.generator.permutation(2 * len(true))
        ends = vectors[np.concatenate([true, np.array(false)])[order]]
        return (ends[:, 0] * ends[:, 1]).sum(axis=1, keepdims=True), order < len(true)

    def eras(self) -> Any:
        """Each node's class by the earliest of its own and its edges' times, in the whole graph."""
        dated = [row.get("time") for row in self.nodes + self.edges]
        in_years = all(text.endswith("-01-01") for text in dated if text)
        days = [date.fromisoformat(text) if text else None for text in dated]
        times = np.array(
            [np.nan if not day else day.year if in_years else day.toordinal() for day in days]
        )
        first, last = np.nanquantile(times, [0.025, 0.975])
        times = times.clip(first, last) - first
        earliest = times[: len(self.nodes)].copy()
        for ends in self.ends.T:
            np.fmin.at(earliest, ends, times[len(self.nodes) :])
        starts = np.floor(np.arange(self.bins) * (last - first + 1) / self.bins)
        return np.where(np.isnan(earliest), -1, np.searchsorted(starts, earliest))


def flag_keywords(movies: Sequence[Row]) -> None:
    """Gives each film a flag for each of the commonest plot keywords."""
    own = [movie["plot_keywords"].split("|") for movie in movies]
    common = Counter(word for words in own for word in words if word).most_common(KEYWORDS)
    for movie, words in zip(movies, own, strict=True):
        movie["keywords"] = json.dumps([float(word in words) for word, _ in common])


def accuracy(rows: Any, classes: Any, hold_out: bool) -> float:
    """Of a logistic regression: on the last third of the rows, or on the very rows it was fitted to."""
    cut = 2 * len(rows) // 3
    fitted, scored = (slice(cut), slice(cut, None)) if hold_out else (slice(None), slice(None))
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1_000))
    return float(model.fit(rows[fitted], classes[fitted]).score(rows[scored], classes[scored]))
