"""What makes two runs the same analysis, so that one may continue the other."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

import numpy as np
from pydantic_core import to_json

from obn_dist.settings import DataSettings, Settings
from obn_dist.store.format import FORMAT_VERSION
from obn_dist.survey.survey import Survey
from obn_dist.version import __version__

_NOT_OF_THE_SEARCH = {"bootstrap", *DataSettings.model_fields}
"""The data settings count only through the survey that they produce."""


def fingerprint(survey: Survey, settings: Settings) -> str:
    """`survey` has its items sorted by name, so that the order of columns does not count."""
    digest = sha256(to_json([__version__, settings.model_dump(exclude=_NOT_OF_THE_SEARCH), survey.items]))
    digest.update(np.ascontiguousarray(survey.codes).data)
    digest.update(survey.design.fingerprint())
    return digest.hexdigest()


def joint_fingerprint(groups: Iterable[tuple[str | None, str]]) -> str:
    return sha256(to_json(sorted(groups))).hexdigest()


def identity(fingerprint: str, settings: Settings) -> dict[str, Any]:
    """The head of a summary, which also marks the folder of an unfinished run."""
    return {
        "format_version": FORMAT_VERSION,
        "fingerprint": fingerprint,
        "settings": settings.model_dump(mode="json"),
        "versions": {"obn_dist": __version__},
    }


def difference(stored: dict[str, Any], wanted: dict[str, Any]) -> str:
    """Why two identities are different analyses, for a message."""
    if stored["versions"]["obn_dist"] != wanted["versions"]["obn_dist"]:
        return f"made by obn_dist {stored['versions']['obn_dist']}"
    changed = []
    for name, value in stored["settings"].items():
        if name != "bootstrap" and value != wanted["settings"].get(name):
            option = f"--{name.replace('_', '-')}"
            plain = isinstance(value, str | int | float)
            changed.append(f"{option} {value}" if plain else f"other {option}" if value else f"no {option}")
    return f"made with {', '.join(changed)}" if changed else "made from other data"
