"""The comparison methods against other programs and known graphs: `python -m scripts.verify.methods`."""

import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import obn_dist
from obn_dist.analysis.agreement import accuracy, shd
from obn_dist.catalogue import METHODS
from obn_dist.documents import read_edge_list
from obn_dist.learners.skeleton import Tests
from obn_dist.streams import FULL_DATA
from obn_dist.study.tables import markdown_table
from tests.learners.surveys import COLLIDERS, binary_answers, both_ways, edges_of, work_on

Row = tuple[str, object, object]

_BNLEARN_BIC = 24073.854


def against_bnlearn(shared: Path) -> Iterator[Row]:
    data = pd.read_csv(shared / "data/ocd_depression_24.csv")
    work = work_on(data, "pc")
    tests, at = Tests(work.problem(FULL_DATA).sample), work.names.index
    reference = pd.read_csv(shared / "reference/ocd_bnlearn_jt.csv", keep_default_na=False)
    gaps = [
        abs(tests.z(at(test.x), at(test.y), np.array([at(name) for name in given], np.int64)) - test.z)
        for test, given in zip(reference.itertuples(), reference["given"].str.findall(r"\w+"), strict=True)
    ]
    yield f"OCD: largest difference from bnlearn's z in {len(gaps)} tests", f"{max(gaps):.1e}", "at most 1e-5"

    found, theirs = edges_of(data, "pc"), read_edge_list(shared / "reference/ocd_bnlearn_pc_skeleton.csv")
    yield (
        f"OCD: pairs that differ from bnlearn's {len(theirs)}-edge PC skeleton",
        shd(both_ways(found), both_ways(theirs)),
        0,
    )
    shuffles = (data.sample(frac=1, axis=1, random_state=seed) for seed in range(20))
    yield "OCD: of 20 column orders, those that change `pc`", sum(edges_of(one, "pc") != found for one in shuffles), 0
    climbs = (work_on(data, "cbn", search="hill-climb", restarts=1, seed=seed) for seed in range(100))
    scores = np.round([work.solve(FULL_DATA).score for work in climbs], 3)
    yield "OCD: BIC of `cbn` with one climb", f"{scores[0]:.3f}", f"at most {_BNLEARN_BIC}"
    reached = f"{(scores <= _BNLEARN_BIC).sum()} ({scores.min():.1f} to {scores.max():.1f})"
    yield "OCD: of 100 seeds, those whose one climb does as well as bnlearn's", reached, ""
    yield "OCD: BIC of `cbn` with the default search", f"{work_on(data, 'cbn').solve(FULL_DATA).score:.3f}", ""


def lasso() -> Iterator[Row]:
    ordering = {"ordering": [[name] for name in "abcde"]}
    surveys = [binary_answers(5000, seed, signs) for seed, signs in enumerate(5 * list(product((1, -1), repeat=4)))]
    exact = sum(edges_of(data, "lasso", constraints=ordering) == COLLIDERS for data in surveys)
    yield (
        "`lasso`: exact recoveries of a → c ← b, c → e ← d; 5,000 rows, all 16 signs",
        f"{exact} of {len(surveys)}",
        "",
    )

    gaps = []
    for data, penalty in zip(surveys, (0.5, 5, 50), strict=False):
        table = obn_dist.learn(data, method="lasso", constraints=ordering, penalty=penalty, bootstrap=0).coefficients
        peer = LogisticRegression(C=1 / penalty, l1_ratio=1, solver="saga", tol=1e-10, max_iter=10_000, random_state=0)
        for child, rows in table.groupby("item"):
            gaps += list(abs(rows["coefficient"] - peer.fit(data[rows["term"]], data[child]).coef_[0]))
    yield (
        f"`lasso`: largest difference from scikit-learn in {len(gaps)} coefficients",
        f"{max(gaps):.1e}",
        "at most 1e-4",
    )


def sachs(shared: Path) -> Iterator[Row]:
    data, truth = (
        pd.read_csv(shared / "data/sachs_853_tertiles.csv"),
        read_edge_list(shared / "reference/sachs_edges.csv"),
    )
    for method in [method for method in METHODS if method != "lasso"]:
        scored = accuracy(edges_of(data, method), truth)
        figure = f"{scored['shd']} ({scored['edges']} edges)"
        yield f"Sachs: SHD of `{method}` to the {len(truth)} consensus edges", figure, "at most 14" * (method == "obn")


def main() -> None:
    shared = Path(os.environ["OBN_REFERENCE_DIR"])
    print(markdown_table(["Check", "Measured", "Target"], [*against_bnlearn(shared), *lasso(), *sachs(shared)]))


if __name__ == "__main__":
    main()
