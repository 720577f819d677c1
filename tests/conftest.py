import os
import signal
from pathlib import Path

import pytest

# The tests run side by side, where the threads of linear algebra would only fight for the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_works():
    """A shell starts its background jobs with Ctrl-C ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of public benchmark instances, which belong to their authors."""
    if not DATA.is_dir():
        pytest.skip("the public instances are not in ../shared/data")
    return DATA


@pytest.fixture
def brief_models(monkeypatch):
    """For tests of bookkeeping over many cases: the slow first stage hands over sooner."""
    monkeypatch.setattr("heritable.plan.MODELLED", 90)
