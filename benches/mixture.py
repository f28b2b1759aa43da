"""Times the mixture beside scikit-learn's Dirichlet process mixture, on 20 Gaussians."""

import json
import statistics
import tempfile
import warnings
from pathlib import Path

import harness
import numpy as np
import quality
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import normalized_mutual_info_score
from sklearn.mixture import BayesianGaussianMixture
from threadpoolctl import threadpool_limits

CLUSTERS = 20
COLUMNS = 64
FITS = 3


def main() -> None:
    parser = quality.shell_parser(__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--spread", type=float, default=1.0, help="of centres; that of points is 1")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    generator = np.random.default_rng(0)
    truth = generator.integers(CLUSTERS, size=arguments.rows)
    centres = arguments.spread * generator.standard_normal((CLUSTERS, COLUMNS))
    points = (centres[truth] + generator.standard_normal((len(truth), COLUMNS))).round(3)

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "points.csv"
        lines = (f'{at},"{json.dumps(row)}"\n' for at, row in enumerate(points.tolist()))
        path.write_text("id,x\n" + "".join(lines))
        script = f"""CREATE NODE TABLE P (id INT64 PRIMARY KEY, x FLOAT[{COLUMNS}]);
            COPY P FROM {json.dumps(str(path))};
            {"CALL communities({embedding: 'x', store: 'c'}); DROP RESULT c;" * (FITS - 1)}
            CALL communities({{embedding: 'x', store: 'c'}});
            MATCH (p:P) RETURN p.c AS c ORDER BY p.id"""
        command: list[str | Path] = [quality.shell(arguments), "--format", "jsonl", "-c", script]
        rows = harness.run(command, arguments.threads).lines
    seconds, labels = [row["seconds"] for row in rows[:FITS]], [row["c"] for row in rows[FITS:]]
    sides = {"ballroom": (seconds, labels)}
    if not arguments.no_peer:
        warnings.simplefilter("ignore", ConvergenceWarning)
        single = points.astype(np.float32)
        peer = BayesianGaussianMixture(n_components=2 * CLUSTERS, max_iter=25, random_state=0)
        with threadpool_limits(arguments.threads):
            sides["peer"] = (harness.timed(1, lambda: peer.fit(single)), peer.predict(single))
    figures = {
        name: {
            "seconds": statistics.median(seconds),
            "clusters": len(set(labels)),
            "nmi": normalized_mutual_info_score(truth, labels),
        }
        for name, (seconds, labels) in sides.items()
    }
    harness.report("mixture", arguments.threads, rows=arguments.rows, **figures)


if __name__ == "__main__":
    main()
