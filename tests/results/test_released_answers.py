"""Folders that release 0.1.0 wrote must always give the answers that it gave, which `answers.json` holds."""

import json
from itertools import permutations
from pathlib import Path

import pandas as pd
import pytest

import obn_dist

STORED = Path(__file__).with_name("format_1_answers")
FOLDERS = ["gaps", "unordered", "products", "undirected", "groups/groups/autumn", "groups/groups/spring"]


def columns(table):
    return table.astype(object).where(table.notna(), None).to_dict("list")


def unless_refused(ask, *arguments):
    try:
        return ask(*arguments)
    except obn_dist.InputError:
        return "refused"


def levels(result):
    return {item["name"]: item["levels"] for item in result.summary["items"]}


def effects(result, _):
    def ask(cause, outcome, reference=None):
        effect = result.effect(cause, outcome, reference)
        return {name: columns(getattr(effect, name)) for name in ("effects", "average", "route")}

    cause, outcome = min(result.network.edges)
    asked = [*permutations(result.names, 2), (cause, outcome, levels(result)[cause][-1])]
    return {" ".join(map(str, one)): unless_refused(ask, *one) for one in asked}


def queries(result, _):
    def ask(target, conditions):
        return columns(result.query(target, **conditions).table)

    found = {}
    for target in result.names:
        first, *_, last = ({name: codes[-1]} for name, codes in levels(result).items() if name != target)
        for conditions in ({}, {"given": last}, {"do": first}, {"given": last, "do": first}):
            found[f"{target} {conditions}"] = unless_refused(ask, target, conditions)
    return found


def rankings(result, _):
    return {name: unless_refused(lambda outcome: columns(result.rank(outcome)), name) for name in result.names}


def log_likelihoods(result, rows):
    return result.fitted.log_likelihood(rows).tolist()


def probability_tables(result, _):
    tables = {name: result.fitted.probability_table(name) for name in result.names}
    return {name: {"parents": list(parents), "table": table.tolist()} for name, (parents, table) in tables.items()}


def estimates(result, _):
    return columns(result.fitted.estimates)


def edges(result, _):
    return {"edges": columns(result.edges), "consensus": columns(result.consensus().edges)}


QUESTIONS = [effects, queries, rankings, log_likelihoods, probability_tables, estimates, edges]


def new_rows(folder):
    """Some have blanks."""
    return pd.read_csv(STORED / folder.partition("/")[0] / "rows.csv")


def assert_holds(found, pinned, path=()):
    """A later version may add columns, but no rows."""
    if isinstance(pinned, dict):
        assert isinstance(found, dict), path
        assert found.keys() >= pinned.keys(), path
        for key, value in pinned.items():
            assert_holds(found[key], value, (*path, key))
    elif isinstance(pinned, list):
        assert len(found) == len(pinned), path
        for at, (one, value) in enumerate(zip(found, pinned, strict=True)):
            assert_holds(one, value, (*path, at))
    else:
        assert found == pytest.approx(pinned, abs=1e-8, nan_ok=True), path


@pytest.fixture(scope="module")
def pinned():
    return json.loads((STORED / "answers.json").read_text())


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("folder", FOLDERS)
def test_a_stored_folder_answers_as_it_did(folder, question, pinned):
    found = question(obn_dist.load(STORED / folder), new_rows(folder))
    assert_holds(found, pinned[folder][question.__name__])


def test_stored_groups_open_together(pinned):
    groups = obn_dist.load(STORED / "groups")
    assert list(groups) == ["autumn", "spring"]
    assert_holds(columns(groups.differences), pinned["groups"]["differences"])
    for group, result in groups.items():
        assert_holds(rankings(result, None), pinned[f"groups/groups/{group}"]["rankings"])


@pytest.mark.parametrize("folder", FOLDERS[:4])
def test_a_stored_folder_answers_the_same_once_saved_again(folder, pinned, tmp_path):
    obn_dist.load(STORED / folder).save(tmp_path)
    for question in (rankings, log_likelihoods, estimates):
        assert_holds(question(obn_dist.load(tmp_path), new_rows(folder)), pinned[folder][question.__name__])
