"""What askwell's own matrix product, `exp` and k-means gain over the libraries', in CPU time.

python -m benchmarks.numerics
"""

import sys
from time import process_time

import numpy as np
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from askwell.geometry.kmeans import KMeans
from askwell.geometry.space import Space
from askwell.numerics.compiled import compiled
from askwell.numerics.fast_math import exp, log
from askwell.numerics.small_products import multiply, operand
from benchmarks.timing import Comparison, report

CALLS = 1000
CLUSTER_COUNTS = range(10, 201, 10)
generator = np.random.default_rng(0)


def compare(work, ours, peer, theirs, difference=lambda a, b: f"{np.abs(a - b).max():.0e}"):
    """The least CPU time of each side over alternating runs, so that neither counts compiling."""
    seconds, results = [np.inf, np.inf], [None, None]
    for side in (0, 1) * 5:
        started = process_time()
        results[side] = (ours, theirs)[side]()
        seconds[side] = min(seconds[side], process_time() - started)
    return Comparison(work, seconds[0], peer, seconds[1], 1, difference(*results))


@compiled
def our_products(left, right, pattern, result):
    for _ in range(CALLS):
        multiply(left, right, pattern, result)
    return result


@compiled
def blas_products(left, right, result):
    for _ in range(CALLS):
        np.dot(left, right, result)
    return result


def dense_product(classes, inner, columns):
    left, right = generator.random((classes, inner)), generator.random((inner, columns))
    return compare(
        f"{CALLS:,} products, ({classes}, {inner}) by ({inner}, {columns})",
        lambda: our_products(left, right, None, np.empty((classes, columns))),
        "BLAS, from numba",
        lambda: blas_products(left, right, np.empty((classes, columns))),
    )


def sparse_product():
    documents = sparse.random_array((300, 2000), density=0.02, format="csr", rng=generator)
    weights, right = generator.random((4, 2000)), operand(documents.T)
    by_word = np.ascontiguousarray(weights.T)
    return compare(
        f"{CALLS:,} products, (4, 2000) by sparse (2000, 300)",
        lambda: our_products(weights, *right, np.empty((4, 300))),
        "SciPy",
        lambda: [documents @ by_word for _ in range(CALLS)][-1].T,
    )


@compiled
def our_log_loss(logits):
    total = 0.0
    for at in range(len(logits)):
        total += log(1 + exp(-logits[at]))
    return total / len(logits)


@compiled
def libm_log_loss(logits):
    total = 0.0
    for at in range(len(logits)):
        total += np.log(1 + np.exp(-logits[at]))
    return total / len(logits)


def numpy_log_loss(logits):
    blocks = np.split(logits, 256)  # Each stays in the cache.
    return np.mean([np.log(1 + np.exp(-block)).mean() for block in blocks])


def log_losses():
    logits, work = 3 * generator.standard_normal(2**21), "Log loss of 2 million logits"
    for peer, theirs in (("numba's `exp` and `log`", libm_log_loss), ("NumPy", numpy_log_loss)):
        yield compare(work, lambda: our_log_loss(logits), peer, lambda f=theirs: f(logits))


def growing_k_means():
    """As in `typiclust`. scikit-learn starts from its last centres and the farthest rows."""
    rows = load_digits().data

    def ours():
        clusters, seeded = KMeans(Space(rows), np.zeros(len(rows), int)), np.random.default_rng(0)
        for count in CLUSTER_COUNTS:
            clusters.grow(count, seeded)
        return clusters.cluster_of

    def theirs():
        centres, labels = rows.mean(axis=0, keepdims=True), np.zeros(len(rows), int)
        for count in CLUSTER_COUNTS:
            farthest = np.square(rows - centres[labels]).sum(axis=1).argsort()
            start = np.vstack([centres, rows[farthest[len(centres) - count :]]])
            fitted = cluster.KMeans(count, init=start, max_iter=20).fit(rows)
            centres, labels = fitted.cluster_centers_, fitted.labels_
        return labels

    def inertia(labels):
        return sum(rows[labels == one].var(axis=0).sum() * sum(labels == one) for one in {*labels})

    return compare(
        "k-means on digits, grown from 10 to 200 clusters in tens",
        ours,
        "scikit-learn, warm-started",
        theirs,
        lambda a, b: f"{inertia(a) / inertia(b) - 1:+.0%} in inertia",
    )


def comparisons():
    for shape in ((3, 30, 100), (10, 65, 200), (10, 200, 65), (10, 64, 1800)):
        yield dense_product(*shape)
    yield sparse_product()
    yield from log_losses()
    yield growing_k_means()


def main():
    with threadpool_limits(1):
        return report(comparisons())


if __name__ == "__main__":
    sys.exit(main())
