"""The comparison methods against other programs and known graphs: `python -m scripts.verify.methods`."""

import os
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
from scripts.verify.targets import check, heading, row, verify
from tests.learners.surveys import COLLIDERS, binary_answers, both_ways, edges_of, pipeline_on

_BNLEARN_BIC = 24073.854


def against_bnlearn(shared: Path) -> None:
    data = pd.read_csv(shared / "data/ocd_depression_24.csv")
    pipeline = pipeline_on(data, "pc")
    tests, at = Tests(pipeline.problem(FULL_DATA).sample), pipeline.names.index
    reference = pd.read_csv(shared / "reference/ocd_bnlearn_jt.csv", keep_default_na=False)
    gaps = [
        abs(tests.z(at(test.x), at(test.y), np.array([at(name) for name in given], np.int64)) - test.z)
        for test, given in zip(reference.itertuples(), reference["given"].str.findall(r"\w+"), strict=True)
    ]
    title = f"OCD: largest difference from bnlearn's z in {len(gaps)} tests"
    check(title, f"{np.max(gaps):.1e}", "at most 1e-5", np.max(gaps) <= 1e-5)

    found, theirs = edges_of(data, "pc"), read_edge_list(shared / "reference/ocd_bnlearn_pc_skeleton.csv")
    differing = shd(both_ways(found), both_ways(theirs))
    check(f"OCD: pairs that differ from bnlearn's {len(theirs)}-edge PC skeleton", differing, 0, differing == 0)
    shuffles = (data.sample(frac=1, axis=1, random_state=seed) for seed in range(20))
    changed = sum(edges_of(one, "pc") != found for one in shuffles)
    check("OCD: of 20 column orders, those that change `pc`", changed, 0, changed == 0)
    climbs = (pipeline_on(data, "cbn", search="hill-climb", restarts=1, seed=seed) for seed in range(100))
    scores = np.round([pipeline.solve(FULL_DATA).score for pipeline in climbs], 3)
    check("OCD: BIC of `cbn` with one climb", f"{scores[0]:.3f}", f"at most {_BNLEARN_BIC}", scores[0] <= _BNLEARN_BIC)
    reached = f"{(scores <= _BNLEARN_BIC).sum()} ({scores.min():.1f} to {scores.max():.1f})"
    row("OCD: of 100 seeds, those whose one climb does as well as bnlearn's", reached, "")
    row("OCD: BIC of `cbn` with the default search", f"{pipeline_on(data, 'cbn').solve(FULL_DATA).score:.3f}", "")


def lasso() -> None:
    ordering = {"ordering": [[name] for name in "abcde"]}
    surveys = [binary_answers(5000, seed, signs) for seed, signs in enumerate(5 * list(product((1, -1), repeat=4)))]
    exact = sum(edges_of(data, "lasso", constraints=ordering) == COLLIDERS for data in surveys)
    title = "`lasso`: exact recoveries of a → c ← b, c → e ← d; 5,000 rows, all 16 signs"
    check(title, f"{exact} of {len(surveys)}", "at least 76", exact >= 76)

    gaps = []
    for data, penalty in zip(surveys, (0.5, 5, 50), strict=False):
        table = obn_dist.learn(data, method="lasso", constraints=ordering, penalty=penalty, bootstrap=0).coefficients
        peer = LogisticRegression(C=1 / penalty, l1_ratio=1, solver="saga", tol=1e-10, max_iter=10_000, random_state=0)
        for child, rows in table.groupby("item"):
            gaps += list(abs(rows["coefficient"] - peer.fit(data[rows["term"]], data[child]).coef_[0]))
    title = f"`lasso`: largest difference from scikit-learn in {len(gaps)} coefficients"
    check(title, f"{np.max(gaps):.1e}", "at most 1e-4", np.max(gaps) <= 1e-4)


def sachs(shared: Path) -> None:
    data, truth = (
        pd.read_csv(shared / "data/sachs_853_tertiles.csv"),
        read_edge_list(shared / "reference/sachs_edges.csv"),
    )
    for method in [method for method in METHODS if method != "lasso"]:
        scored = accuracy(edges_of(data, method), truth)
        figure = f"{scored['shd']} ({scored['edges']} edges)"
        title = f"Sachs: SHD of `{method}` to the {len(truth)} consensus edges"
        if method == "obn":
            check(title, figure, "at most 14", scored["shd"] <= 14)
        else:
            row(title, figure, "")


def main() -> None:
    shared = Path(os.environ["OBN_REFERENCE_DIR"])
    heading("Check", "Measured", "Target")
    against_bnlearn(shared)
    lasso()
    sachs(shared)


if __name__ == "__main__":
    verify(main)
