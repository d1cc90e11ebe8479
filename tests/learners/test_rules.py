import numpy as np
import pytest

from obn_dist import InputError
from obn_dist.documents import Constraints, read_constraints
from obn_dist.learners.rules import build_rules
from obn_dist.survey.items import Item

ITEMS = [Item(name, (0, 1), ("0", "1"), ordered=name != "region") for name in ("sad", "tired", "worry", "region")]


def test_tiers_forbid_only_edges_to_earlier_tiers():
    rules = build_rules(ITEMS[:3], Constraints(ordering=[["worry"], ["sad"]], required=[["tired", "sad"]]), None)
    assert np.argwhere(rules.allowed).tolist() == [[1, 0], [1, 2], [2, 0], [2, 1]]


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"forbidden": [["Sad", "tired"]]}, "'Sad'.*Did you mean 'sad'"),
        ({"ordering": [["sad"], ["tired", "sad"]]}, "'sad' in two tiers"),
        ({"required": [["sad", "sad"]]}, "itself"),
        ({"required": [["sad", "tired"]], "forbidden": [["sad", "tired"]]}, "'sad' -> 'tired' is also forbidden"),
        ({"required": [["sad", "tired"]], "ordering": [["tired"], ["sad"]]}, "earlier tier"),
        ({"required": [["sad", "region"]]}, "unordered"),
        ({"required": [["sad", "tired"], ["tired", "worry"], ["worry", "sad"]]}, "cycle.*'worry' -> 'sad'"),
        ({"required": [["sad", "tired"], ["worry", "tired"]]}, "'tired' has 2 required parents"),
    ],
)
def test_contradictions_are_refused_by_name(constraints, message):
    with pytest.raises(InputError, match=message):
        build_rules(ITEMS, Constraints(**constraints), 1)


def test_toml_and_json_say_the_same(tmp_path):
    (tmp_path / "a.toml").write_text('ordering = [["a"], ["b"]]\nforbidden = [["a", "b"]]')
    (tmp_path / "a.json").write_text('{"ordering": [["a"], ["b"]], "forbidden": [["a", "b"]]}')
    expected = Constraints(ordering=(("a",), ("b",)), forbidden=(("a", "b"),))
    assert read_constraints(tmp_path / "a.toml") == read_constraints(tmp_path / "a.json") == expected


@pytest.mark.parametrize(("text", "message"), [("forbiden = []", "forbiden: unknown"), ("required = [", "not valid")])
def test_a_faulty_file_is_named(tmp_path, text, message):
    (tmp_path / "prior.toml").write_text(text)
    with pytest.raises(InputError, match=f"prior.toml.*{message}"):
        read_constraints(tmp_path / "prior.toml")


def test_patterns_and_groups_stand_for_their_items_and_a_name_wins_over_them():
    items = [
        Item(name, (0, 1), ("0", "1"), group="mood" * (name[0] == "m")) for name in ("age", "m1", "m2", "x1", "x2")
    ]
    constraints = Constraints(ordering=(("age",), ("mood",), ("*",), ("m2",)), forbidden=(("x*", "x*"),))
    rules = build_rules(items, constraints, None)
    assert rules.tiers.tolist() == [0, 1, 3, 2, 2]
    assert not rules.allowed[3:, 3:].any() and rules.allowed[1, 3]
    required = build_rules(items, Constraints(required=(("age", "m?"),)), None)
    assert required.graph(required.required).pairs == [("age", "m1"), ("age", "m2")]
