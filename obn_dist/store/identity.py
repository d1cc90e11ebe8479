"""What makes two runs the same analysis, so that one may continue the other."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

import numpy as np
from pydantic_core import to_json

from obn_dist.settings import DataSettings, Settings
from obn_dist.store.format import FORMAT_VERSION
from obn_dist.survey.items import Item
from obn_dist.survey.survey import Survey
from obn_dist.version import __version__

_NOT_OF_THE_SEARCH = {"bootstrap", *DataSettings.model_fields}
"""The data settings count only through the survey that they produce."""
_PLAIN_REVISION, _TRAITS_REVISION = "0.1.0", "0.2.0"
"""The last versions that changed the replicates, without traits and with. Only runs of earlier ones cannot go on."""


def _described(item: Item) -> dict[str, Any]:
    """The later kinds of column count only where they apply, so that earlier runs keep their fingerprints."""
    searched = {name: value for name, value in vars(item).items() if name != "cut"}
    return {name: value for name, value in searched.items() if value or name not in ("covariate", "continuous")}


def fingerprint(survey: Survey, settings: Settings) -> str:
    """`survey` has its items sorted by name, so that the order of columns does not count."""
    if settings.traits == "none":
        method = [_PLAIN_REVISION, settings.model_dump(exclude={*_NOT_OF_THE_SEARCH, "traits", "response_style"})]
    else:
        method = [_TRAITS_REVISION, settings.model_dump(exclude=_NOT_OF_THE_SEARCH)]
    digest = sha256(to_json([*method, [_described(item) for item in survey.items]]))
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
    changed = []
    for name, value in ({"traits": "none"} | stored["settings"]).items():
        if name != "bootstrap" and value != wanted["settings"].get(name):
            option = f"--{name.replace('_', '-')}"
            plain = isinstance(value, str | int | float)
            changed.append(f"{option} {value}" if plain else f"other {option}" if value else f"no {option}")
    if changed:
        return f"made with {', '.join(changed)}"
    version = stored["versions"]["obn_dist"]
    if "covariates" not in stored["settings"] and wanted["settings"]["covariates"] != ["none"]:
        return f"made from other data or by obn_dist {version}, as with --covariates none"
    return "made from other data" + (f" or by obn_dist {version}" if version != __version__ else "")
