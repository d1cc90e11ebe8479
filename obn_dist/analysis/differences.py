"""The edges on which the groups of a survey differ most."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from obn_dist.arrays import Floats

_DECIMALS = 12
"""Shares that differ only by floating-point rounding must tie."""


def differences(edges: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One row per pair of items that any group joins, the largest difference first.

    A pair is joined one way, the other way, or not at all. `difference` is the widest gap between two
    groups in the probability of one of these states, which is their total variation distance. `kind` is
    "presence" if that gap is in the strength, and "direction" if it is in the probability of from -> to.
    """
    groups = np.array(list(edges), dtype=object)
    shares = [_edge_probabilities(table) for table in edges.values()]
    pairs = sorted({(min(edge), max(edge)) for share in shares for edge in share})

    def by_group(wanted: list[tuple[str, str]]) -> Floats:
        return np.array([[share.get(edge, 0.0) for edge in wanted] for share in shares]).T

    forward, backward = by_group(pairs), by_group([(second, first) for first, second in pairs])
    strength = forward + backward
    in_direction = np.maximum(_gap(forward), _gap(backward)) > _gap(strength)
    turned = np.where(
        in_direction & (_gap(forward) != _gap(backward)),
        _gap(backward) > _gap(forward),
        backward.sum(axis=1) > forward.sum(axis=1),
    )
    probability = np.where(turned[:, None], backward, forward)
    compared = np.where(in_direction[:, None], probability, strength)

    ends = np.array(pairs, dtype=object).reshape(-1, 2)
    columns = {
        "from": np.where(turned, ends[:, 1], ends[:, 0]),
        "to": np.where(turned, ends[:, 0], ends[:, 1]),
        "difference": _gap(compared),
        "kind": np.where(in_direction, "direction", "presence"),
        "highest": groups[compared.argmax(axis=1)],
        "lowest": groups[compared.argmin(axis=1)],
    }
    for at, group in enumerate(groups):
        columns |= {f"probability:{group}": probability[:, at], f"strength:{group}": strength[:, at]}
    table = pd.DataFrame(columns).astype(dict.fromkeys(["from", "to", "kind", "highest", "lowest"], str))
    return table.sort_values("difference", ascending=False, kind="stable", ignore_index=True)


def _gap(values: Floats) -> Floats:
    return np.ptp(values, axis=1).round(_DECIMALS)


def _edge_probabilities(table: pd.DataFrame) -> dict[tuple[str, str], float]:
    edges = list(zip(table["from"], table["to"], strict=True))
    if table["probability"].notna().all():
        return dict(zip(edges, table["probability"], strict=True))
    # Without resamples the table holds the best network alone, with undirected edges both ways.
    best = set(edges)
    return {(source, target): 0.5 if (target, source) in best else 1.0 for source, target in edges}
