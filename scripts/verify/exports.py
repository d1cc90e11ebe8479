"""Reads each export back with the program that it is meant for.

Needs Graphviz's dot, and Rscript with bnlearn and dagitty, on PATH (conda-forge: graphviz r-bnlearn r-dagitty).
A row whose program is missing says so, and counts as missed.
"""

import json
import os
import shutil
import subprocess
import tempfile
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

import obn_dist
from scripts.verify.targets import check, heading, verify

NAMES = ["<script>", "=1+1", 'a"b', "größe", "plain", "two words"]
_R_EDGES = 'cat(sprintf("%s\\t%s\\t%s\\n", edges[[1]], edges[[2]], edges[[3]]), sep = "")'
_AVERAGED = """
library(bnlearn)
strength <- read.csv(path)
strength[1:2] <- lapply(strength[1:2], function(names) sub("^'([=+@-])", "\\\\1", names))
strength <- structure(strength, class = c("bn.strength", "data.frame"),
                      nodes = unique(strength$from), method = "bootstrap", threshold = 0.5)
edges <- data.frame(arcs(averaged.network(strength, threshold = 0.5001)), "->")
"""


def bif_errors(result, path):
    """The largest difference from our answers: pgmpy's conditionals and interventions, pyAgrum's conditionals."""
    import pyagrum
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    result.export(path, overwrite=True)
    comments = [line[3:].split(" is ", 1) for line in path.read_text("utf-8").splitlines() if line.startswith("//")]
    names = {name: name for name in result.names} | {json.loads(name): word for word, name in comments}
    model, network = BIFReader(str(path)).get_model(), pyagrum.loadBN(str(path))
    errors = []
    for target, other in permutations(result.names, 2):
        evidence = {names[other]: "2"}
        given, done = (
            np.array(list(result.query(target, replicates=0, **{how: {other: 2}}).probabilities.values()))
            for how in ("given", "do")
        )
        seen, forced = (
            VariableElimination(graph).query([names[target]], evidence, show_progress=False).values
            for graph in (model, model.do([names[other]]))
        )
        single = pyagrum.getPosterior(network, evs=evidence, target=names[target]).toarray()
        errors.append([np.abs(seen - given).max(), np.abs(forced - done).max(), np.abs(single - given).max()])
    return np.max(errors, axis=0)


def read_by_r(program, path):
    script = path.with_suffix(".R")
    script.write_text(f"path <- commandArgs(TRUE)[1]\n{program}\n{_R_EDGES}", encoding="utf-8")
    return {tuple(line.split("\t")) for line in _output("Rscript", script, path).splitlines()}


def read_by_graphviz(path):
    graph = json.loads(_output("dot", "-Tjson", path))
    drawn = {node["_gvid"]: node["_ldraw_"][-1]["text"] for node in graph["objects"]}
    return {(drawn[edge["tail"]], drawn[edge["head"]], "->" if "_hdraw_" in edge else "--") for edge in graph["edges"]}


def _output(program, *arguments):
    if not shutil.which(program):
        raise LookupError(f"{program} is not on PATH")
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    done = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8", env=environment, check=False)
    if done.returncode:
        raise LookupError(" ".join(done.stderr.split())[:100])
    return done.stdout


def _canonical(edges):
    return {(*(ends if mark == "->" else sorted(ends)), mark) for *ends, mark in edges}


def _ours(table):
    return zip(table["from"], table["to"], np.where(table["directed"], "->", "--").tolist(), strict=True)


def questionnaire():
    """A result with two traits under awkward names, its true loadings as edges, and the consensus among its items."""
    truth = obn_dist.simulate("traits", traits=2, items_per_trait=5, arrows=2, rows=1500, seed=0)
    traits = dict(zip("AB", ['the "first"', "größe"], strict=True))
    codebook = {"columns": {f"{letter}*": {"group": name} for letter, name in traits.items()}}
    result = obn_dist.learn(truth.data, codebook=codebook, traits="groups", bootstrap=10, workers=1)
    hidden = [*((traits[item[0]], item, True) for item in truth.data), (*traits.values(), False)]
    edges = pd.concat([pd.DataFrame(hidden, columns=["from", "to", "directed"]), result.consensus().edges])
    return result, edges, list(traits.values())


def main():
    surveys = [
        obn_dist.simulate(items=6, rows=800, levels="2-5", edge_probability=0.5, seed=seed).data.set_axis(NAMES, axis=1)
        for seed in range(3)
    ]
    results = [obn_dist.learn(survey, columns="*", traits="none", bootstrap=25, workers=1) for survey in surveys]
    noisy_copy = surveys[0]["größe"].where(surveys[0].index % 2 == 0, surveys[0]["größe"].to_numpy()[::-1])
    chain = surveys[0].assign(plain=noisy_copy)[["größe", "plain", 'a"b']]
    undirected = obn_dist.learn(chain.assign(**{'a"b': surveys[1]["plain"]}), columns="*", method="pc", bootstrap=0)
    assert not undirected.best["directed"].all()

    text = 'paste(readLines(path, encoding = "UTF-8"), collapse = "\\n")'
    dagitty = f'edges <- dagitty::edges(dagitty::dagitty({text}))[c("v", "w", "e")]'
    model_string = f'edges <- data.frame(bnlearn::arcs(bnlearn::model2network({text})), "->")'
    latents = f'edges <- data.frame(dagitty::latents(dagitty::dagitty({text})), "latent", "->")'
    first, (measured, edges, traits) = results[0], questionnaire()
    marks = pd.DataFrame({"from": traits, "to": "latent", "directed": True})
    checks = [
        ("DOT, Graphviz", first, "dot", first.consensus().edges, read_by_graphviz),
        ("DOT, Graphviz, undirected", undirected, "dot", undirected.best, read_by_graphviz),
        ("dagitty", first, "dagitty", first.consensus().edges, lambda path: read_by_r(dagitty, path)),
        ("dagitty, undirected", undirected, "dagitty", undirected.best, lambda path: read_by_r(dagitty, path)),
        ("DOT, Graphviz, traits", measured, "dot", edges, read_by_graphviz),
        ("dagitty, traits", measured, "dagitty", edges, lambda path: read_by_r(dagitty, path)),
        ("dagitty, which nodes are latent", measured, "dagitty", marks, lambda path: read_by_r(latents, path)),
        ("Model string, bnlearn", first, "bnlearn", first.best, lambda path: read_by_r(model_string, path)),
        (
            "Strength table, bnlearn",
            first,
            "strength",
            first.consensus().edges,
            lambda path: read_by_r(_AVERAGED, path),
        ),
    ]
    heading("Export and reader", "Measured", "Target")
    with tempfile.TemporaryDirectory() as folder:
        errors = np.max([bif_errors(result, Path(folder, "network.bif")) for result in results], axis=0)
        titles = ("pgmpy, conditional", "pgmpy, interventional", "pyAgrum (single precision), conditional")
        for title, error, target in zip(titles, errors, ("1e-9", "1e-9", "1e-6"), strict=True):
            check(f"BIF, {title}", f"largest difference {error:.0e}", target, error <= float(target))
        for title, result, format, expected, read in checks:
            path = Path(folder, f"network.{format}")
            result.export(path, overwrite=True)
            try:
                ours = _canonical(_ours(expected))
                differing = len(_canonical(read(path)) ^ ours)
                check(title, f"{differing} of {len(ours)} edges differ", 0, differing == 0)
            except LookupError as error:
                check(title, f"not checked: {error}", 0, met=False)


if __name__ == "__main__":
    verify(main)
