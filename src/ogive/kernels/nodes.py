"""Draw a node from a posterior over the grid."""

from numpy.typing import NDArray

from ogive.kernels.jit import inlined, kernel


@inlined
def node_at(posteriors: NDArray, row: int, uniform: float) -> int:
    node, running = 0, posteriors[row, 0]
    while running < uniform and node < posteriors.shape[1] - 1:
        node += 1
        running += posteriors[row, node]
    return node


@kernel
def draw_nodes(posteriors: NDArray, rows: NDArray, uniform: NDArray, nodes: NDArray) -> None:
    for person in range(len(rows)):
        nodes[person] = node_at(posteriors, rows[person], uniform[person])
