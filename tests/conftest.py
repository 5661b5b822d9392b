import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated_process(tmp_path_factory):
    """No test reads the developer's settings or data, or competes for cores with itself."""
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)

    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        for name in [name for name in os.environ if name.startswith("ASKWELL_")]:
            patch.delenv(name)
        patch.setenv("ASKWELL_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("OMP_NUM_THREADS", "1")
        yield
