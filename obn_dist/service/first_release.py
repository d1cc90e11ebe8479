"""Serving a client of release 0.1.0, which knows no traits or covariates and refuses a result in any format but 1."""

import json
from typing import Any

from obn_dist.service.generated import jobs_pb2 as pb
from obn_dist.settings import stored_settings

_SETTINGS = {field.name for field in pb.Settings.DESCRIPTOR.fields if field.number <= 22}
_ITEM_KEYS = ("name", "levels", "labels", "text", "group", "ordered")
_ALWAYS_SENT = ("missing", "bootstrap", "restarts", "seed", "search", "method", "link", "criterion", "alpha")


def as_meant(message: pb.Settings) -> pb.Settings:
    """That client spells out every setting that it knows. Anyone who leaves one out gets today's defaults."""
    if all(map(message.HasField, _ALWAYS_SENT)) and all(field.name in _SETTINGS for field, _ in message.ListFields()):
        message.traits = "none"
        message.covariates.append("none")
    return message


def in_format_1(summary_json: bytes) -> bytes:
    """The summary of a result that 0.1.0 could have made, whose other files it reads as they are. Others stay."""
    summary: dict[str, Any] = json.loads(summary_json)
    known = {name: value for name, value in summary["settings"].items() if name in _SETTINGS}
    if summary["format_version"] == 1 or dict(stored_settings(known)) != dict(stored_settings(summary["settings"])):
        return summary_json
    items = [{key: item[key] for key in _ITEM_KEYS} for item in summary["items"]]
    return json.dumps(summary | {"format_version": 1, "settings": known, "items": items}, indent=2).encode()
