import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

_SIGNS = {
    "ray": {"ray_address", "embedded_ray", "nodes", "machine"},
    "server": {"Server", "running_server", "server", "uri"},
    "browser": {"browser"},
}
"""The fixtures and helpers that earn a test each mark."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        helpers = item.function.__globals__.keys() & item.function.__code__.co_names
        for mark, signs in _SIGNS.items():
            if signs & {*item.fixturenames, *helpers}:
                item.add_marker(mark)
        if not any(item.get_closest_marker(mark) for mark in (*_SIGNS, "slow")):
            item.add_marker("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data (`data/`) and other programs' results (`reference/`)."""
    folder = os.environ.get("OBN_REFERENCE_DIR")
    if not folder:
        pytest.skip("OBN_REFERENCE_DIR does not name the folder of public data and reference values")
    return Path(folder)
