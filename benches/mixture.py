"""Times the mixture beside scikit-learn's Dirichlet process mixture, on 20 Gaussians."""

import argparse
import json
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import harness

SPEED_ROWS = (ROW,) = ("Mixture of 20 Gaussians, 50,000 x 64",)
CLUSTERS = 20
COLUMNS = 64
FITS = 3


def draw(options: argparse.Namespace) -> tuple[Any, Any]:
    """The points, and the Gaussian of each."""
    import numpy

    generator = numpy.random.default_rng(0)
    truth = generator.integers(CLUSTERS, size=options.points)
    centres = options.spread * generator.standard_normal((CLUSTERS, COLUMNS))
    return (centres[truth] + generator.standard_normal((len(truth), COLUMNS))).round(3), truth


def run_peer(points: Any) -> None:
    """Prints what the shell does: the time of a fit, then each point's cluster."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import BayesianGaussianMixture

    warnings.simplefilter("ignore", ConvergenceWarning)
    single = points.astype("float32")
    peer = BayesianGaussianMixture(n_components=2 * CLUSTERS, max_iter=25, random_state=0)
    (seconds,) = harness.timed(1, lambda: peer.fit(single))
    print(json.dumps({"seconds": seconds}))
    print("\n".join(json.dumps({"c": cluster}) for cluster in peer.predict(single).tolist()))


def run_ours(points: Any, options: argparse.Namespace) -> harness.Run:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "points.csv"
        with path.open("w") as file:
            print("id,x", file=file)
            file.writelines(f'{at},"{row.tolist()}"\n' for at, row in enumerate(points))
        script = f"""CREATE NODE TABLE P (id INT64 PRIMARY KEY, x FLOAT[{COLUMNS}]);
            COPY P FROM {json.dumps(str(path))};
            {"CALL communities({embedding: 'x', store: 'c'}); DROP RESULT c;" * (FITS - 1)}
            CALL communities({{embedding: 'x', store: 'c'}});
            MATCH (p:P) RETURN p.c AS c ORDER BY p.id"""
        shell = options.shell or harness.build_shell()
        return harness.run([shell, "--format", "jsonl", "-c", script], options.threads)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--points", type=int, default=50_000)
    parser.add_argument("--spread", type=float, default=1.0, help="of centres; that of points is 1")
    parser.add_argument("--be-peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    points, truth = draw(options)
    if options.be_peer:
        return run_peer(points)
    runs = [
        run_ours(points, options),
        harness.run([sys.executable, *sys.argv, "--be-peer"], options.threads),
    ]
    from sklearn.metrics import normalized_mutual_info_score

    ours, peer = (
        harness.Side([line["seconds"] for line in run.lines if "seconds" in line], run.megabytes)
        for run in runs
    )
    labels = [[line["c"] for line in run.lines if "c" in line] for run in runs]
    scores = [normalized_mutual_info_score(truth, each) for each in labels]
    harness.require(scores[0] >= scores[1] - 0.01, ROW, "our clusters are as good")
    note = f"K = {len(set(labels[0]))}, NMI {scores[0]:.2f}, against {scores[1]:.2f}"
    harness.compare(ROW, ours, {"scikit-learn": peer}, 10, note)


if __name__ == "__main__":
    main()
