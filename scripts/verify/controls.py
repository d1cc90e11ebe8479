"""Whether `directed` survives real controls: no answer causes a respondent's age or sex.

Usage: python -m scripts.verify.controls [SURVEY ...]
"""

import sys

import pandas as pd

import obn_dist
from obn_dist.analysis.verdicts import shortfall
from scripts.surveys import public_file
from scripts.verify.targets import expect, heading, row, verify

CHOSEN_ON = ("rse", "cfcs", "big5")
TESTED_ON = ("scs", "grit", "bfi", "PHQ-9", "spi")
CONTROLS = ["k7", "w3"]
"""Names that give nothing away."""


def _survey(name: str) -> pd.DataFrame:
    """The items, and then age in fifths and sex."""
    if name == "PHQ-9":
        data = pd.read_csv(public_file("nhanes2017_phq9_design.csv"))
        items, age, sex = data.filter(like="DPQ0").round(), data["RIDAGEYR"], data["RIAGENDR"]
        items = items[(items <= 3).all(axis=1)]
    else:
        data = pd.read_csv(public_file(name))
        items, age, sex = data.filter(regex=r"^[A-Zq]\w*\d$"), data["age"], data["sex" if name == "spi" else "gender"]
    band = data["age_band"] if "age_band" in data else pd.qcut(age, 5, labels=False) + 1
    return items.join(pd.concat([band, sex], axis=1, keys=CONTROLS))


def _counts(data: pd.DataFrame, traits: str) -> list[int]:
    bootstrap, restarts = (10, 1) if len(data.columns) > 30 else (20, 3)
    result = obn_dist.learn(
        data, columns=list(data), traits=traits, bootstrap=bootstrap, restarts=restarts, workers=1, progress=False
    )
    edges, evidence = result.edges[result.edges["verdict"] != "weak"], result.evidence
    into, out_of = (edges[end].isin(CONTROLS) for end in ("to", "from"))
    best, directed = edges["in_network"], edges["verdict"] == "directed"
    passing = sum(shortfall(own) is None for own in evidence[evidence["to"].isin(CONTROLS)].itertuples())
    kinds = best & (into ^ out_of), best & into & ~out_of, directed & into, directed & out_of & ~into
    return [*(int(kind.sum()) for kind in kinds), int((directed & ~into & ~out_of).sum()), passing]


def main() -> None:
    heading(
        "Survey",
        "The rule was",
        "`--traits`",
        "Arrows between an answer and age or sex",
        "Of those, into age or sex",
        "`directed` into them",
        "`directed` out of them",
        "`directed` among the answers",
        "`directed` into them, had all resamples agreed",
    )
    wrong = {"auto": 0, "none": 0}
    for name in sys.argv[1:] or (*CHOSEN_ON, *TESTED_ON):
        for traits in wrong:
            counts = _counts(_survey(name), traits)
            row(name, "chosen on it" if name in CHOSEN_ON else "tested on it", traits, *counts)
            wrong[traits] += counts[2]
    for traits, count in wrong.items():
        expect(count <= 1, f"--traits {traits}: at most 1 directed arrow into age or sex in all, and there are {count}")


if __name__ == "__main__":
    verify(main)
