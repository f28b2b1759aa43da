"""Times a training step of two HGT layers beside PyTorch Geometric's HGTConv."""

import json
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

import harness

WIDTH = 64
HEADS = 2
WARM_UP = 2
# Nodes, directed edges and timed steps.
SIZES = {
    "HGT training step, 10,000 nodes": (10_000, 33_000, 30),
    "HGT training step, 100,000 nodes": (100_000, 1_000_000, 5),
}
SPEED_ROWS = list(SIZES)
# Without these, glibc returns every large tensor to the system and page faults slow the peer.
KEEP_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "100000000000",
    "MALLOC_TOP_PAD_": "268435456",
}


def write_graph(path: Path, nodes: int, edges: int) -> None:
    """Writes authors, papers and venues. Each link is two of the edges, one each way."""
    generator = random.Random(0)
    offsets = [0, nodes * 48 // 100, nodes * 99 // 100, nodes]
    relations = []
    for source, target, count in [(0, 1, edges // 3), (1, 2, edges // 6)]:
        width = offsets[target + 1] - offsets[target]
        # Distinct pairs, since Ballroom would merge parallel edges and have less to do.
        pairs = generator.sample(range((offsets[source + 1] - offsets[source]) * width), count)
        sources = [offsets[source] + pair // width for pair in pairs]
        targets = [offsets[target] + pair % width for pair in pairs]
        relations.append([source, target, sources, targets])
    path.write_text(json.dumps([offsets, relations]))


def run_peer(path: Path, steps: int) -> None:
    """Does what hgt.rs does, and prints the same."""
    import torch

    # PyTorch Geometric 2.8 scripts functions at import, which torch 2.16 refuses.
    setattr(torch.jit, "script", lambda function: function)  # noqa: B010
    from torch_geometric.nn import HGTConv

    torch.manual_seed(0)
    offsets, relations = json.loads(path.read_text())
    counts = {f"t{i}": offsets[i + 1] - offsets[i] for i in range(len(offsets) - 1)}
    inputs = {name: torch.rand(count, WIDTH) * 2 - 1 for name, count in counts.items()}
    edges = {}
    for source, target, *ends in relations:
        index = torch.tensor(ends) - torch.tensor([[offsets[source]], [offsets[target]]])
        edges[f"t{source}", "to", f"t{target}"] = index
        edges[f"t{target}", "from", f"t{source}"] = index.flip(0)
    layers = [HGTConv(WIDTH, WIDTH, (list(counts), list(edges)), HEADS) for _ in range(2)]
    optimizer = torch.optim.Adam([weight for layer in layers for weight in layer.parameters()])
    losses = []

    def step() -> None:
        optimizer.zero_grad()
        outputs = layers[1](layers[0](inputs, edges), edges)
        loss: Any = torch.cat(list(outputs.values())).square().mean()
        losses.append(loss.item())
        loss.backward()
        optimizer.step()

    print(json.dumps({"seconds": harness.timed(steps, step), "losses": losses}))


def side(row: str, run: harness.Run) -> harness.Side:
    """The steps after the warm-up, once it is clear that they trained."""
    (line,) = run.lines
    harness.require(line["losses"][-1] < line["losses"][0], row, "the loss falls")
    return harness.Side(line["seconds"][WARM_UP:], run.megabytes)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--peer", nargs=2, metavar=("GRAPH", "STEPS"), help="only the peer")
    options = parser.parse_args()
    if options.peer:
        run_peer(Path(options.peer[0]), int(options.peer[1]))
        return
    binary = options.binary or harness.build()
    for row in (row for row in SIZES if harness.is_wanted(options, row)):
        nodes, edges, steps = SIZES[row]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "graph.json")
            write_graph(path, nodes, edges)
            arguments = [str(path), str(WARM_UP + steps)]
            ours = harness.run([binary, "hgt", *arguments], options.threads)
            command = [sys.executable, __file__, "--peer", *arguments]
            peer = harness.run(command, options.threads, KEEP_MEMORY)
        harness.compare(row, side(row, ours), {"PyTorch Geometric": side(row, peer)}, target=4)


if __name__ == "__main__":
    main()
