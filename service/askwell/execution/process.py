"""What every worker process does first."""

import gc
import os

from threadpoolctl import threadpool_limits

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def usable_cores() -> int:
    """Within the limits of CPU affinity and of a container."""
    from joblib import cpu_count

    return int(cpu_count())


def become_worker() -> None:
    """Limit this process's numerical libraries to one thread, and freeze what is imported."""
    # Workers whose numerical libraries fight over the cores run hundreds of times slower.
    os.environ.update(ONE_THREAD)  # For libraries that load later.
    threadpool_limits(1)
    gc.freeze()  # Keeps the collections between trials short.


def exit_now() -> None:
    """End a process whose main thread is inside a call that cannot be interrupted."""
    os._exit(0)
