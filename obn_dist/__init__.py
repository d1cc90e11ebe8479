"""Ordinal Bayesian networks for surveys.

The public names load on first use, so that the command line starts without numba, pandas or Ray.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from obn_dist.errors import InputError
from obn_dist.version import __version__

if TYPE_CHECKING:
    from obn_dist.api.compare import compare
    from obn_dist.api.family import fit_family
    from obn_dist.api.inspection import inspect
    from obn_dist.api.learn import learn
    from obn_dist.api.plan import plan
    from obn_dist.api.result import GroupResults, Result, load
    from obn_dist.api.stability import stability
    from obn_dist.model.simulation import simulate
    from obn_dist.service.client import Client

_HOMES = {
    "Client": "service.client",
    "GroupResults": "api.result",
    "Result": "api.result",
    "compare": "api.compare",
    "fit_family": "api.family",
    "inspect": "api.inspection",
    "learn": "api.learn",
    "load": "api.result",
    "plan": "api.plan",
    "simulate": "model.simulation",
    "stability": "api.stability",
}

__all__ = [
    "Client",
    "GroupResults",
    "InputError",
    "Result",
    "__version__",
    "compare",
    "fit_family",
    "inspect",
    "learn",
    "load",
    "plan",
    "simulate",
    "stability",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'obn_dist' has no attribute {name!r}")
    return getattr(import_module(f"obn_dist.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
