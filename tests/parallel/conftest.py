import logging
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest


@pytest.fixture(scope="package")
def client():
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    # Without a dashboard the scheduler still serves its health over HTTP, by default on port 8787.
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=quiet, **settings) as up,
        Client(up) as client,
    ):
        yield client


@pytest.fixture(scope="package")
def threads():
    with ThreadPoolExecutor(3) as executor:
        yield executor


@pytest.fixture(scope="package")
def spawned():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        yield executor


@pytest.fixture
def workers(request):
    """Parametrised indirectly, with a count or the name of a fixture above."""
    given = request.param
    return request.getfixturevalue(given) if isinstance(given, str) else given


class Log:
    """Lines that any process may append to a file."""

    def __init__(self, path):
        self.path = path
        path.touch()

    def add(self, line):
        with self.path.open("a") as file:
            file.write(f"{line}\n")

    def lines(self):
        return self.path.read_text().splitlines()


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "log")


@pytest.fixture(scope="package", autouse=True)
def _send_test_code_by_value():
    """Workers cannot import test modules, any more than a notebook."""
    import sys

    import cloudpickle

    modules = [
        module
        for module in list(sys.modules.values())
        if str(vars(module).get("__file__")).startswith(__file__.removesuffix("conftest.py"))
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
