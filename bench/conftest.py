import os

import figures
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture
def one_core():
    """Threads that start meanwhile, such as JAX's, are held to the same core."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    if cores:
        os.sched_setaffinity(0, {max(cores)})
    with threadpool_limits(1):
        yield
    if cores:
        os.sched_setaffinity(0, cores)


def pytest_sessionfinish():
    if any(figures.rows.values()):
        figures.write_page()
