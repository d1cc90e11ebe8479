"""Times verdicts, estimates and questions: on the default OCD run, and the verdicts on long surveys."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import obn_dist
from obn_dist.analysis.pipeline import Pipeline
from obn_dist.graph import Graph
from obn_dist.model.network import Network
from obn_dist.model.rivals import weigh_edges
from obn_dist.model.stored import pack
from obn_dist.reading.loading import load_survey
from obn_dist.settings import Settings
from obn_dist.streams import FULL_DATA


def seconds(call, *arguments, repeats=3):
    spent = []
    for _ in range(repeats):
        start = time.perf_counter()
        call(*arguments)
        spent.append(time.perf_counter() - start)
    return min(spent)


def pipeline_on(data):
    return Pipeline(load_survey(data, Settings()), Settings())


def command(*words):
    subprocess.run([sys.executable, "-m", "obn_dist", *words], check=True, capture_output=True)


def ocd_rows(data, folder):
    obn_dist.learn(data, bootstrap=2, workers=1, progress=False)
    start = time.perf_counter()
    result = obn_dist.learn(data, folder, progress=False)
    whole, verdicts = time.perf_counter() - start, result.summary["timings"]["verdicts_s"]
    pipeline = pipeline_on(data)
    fits = [(pipeline.problem(one.index).sample, one.graph, "probit") for one in result.replicates]
    estimates = seconds(lambda: [pack(Network.fitted(*fit)) for fit in fits])
    share = verdicts / whole + estimates / result.summary["timings"]["task_cpu_s"]
    yield "OCD: the whole run", whole, ""
    yield "Its verdicts", verdicts, ""
    yield "Its replicates' estimates, on one core", estimates, f"25% with verdicts and report; these two: {share:.1%}"
    yield "One effect over 500 replicates, in Python", seconds(result.effect, "obinterfer", "suicide"), "2 s"
    words = "--cause", "obinterfer", "--outcome", "suicide"
    yield "The same as a command", seconds(command, "effect", folder, *words), "2 s"
    yield "One query, in Python", seconds(result.query, "sad", {"suicide": 2}, {"obdistress": 3}), ""
    yield "One ranking, in Python", seconds(result.rank, "suicide"), ""


def long_rows():
    for items, rows, edge_probability in ((80, 60_000, 0.28), (20, 1_000_000, 0.18)):
        simulation = obn_dist.simulate(items=items, rows=rows, edge_probability=edge_probability)
        pipeline = pipeline_on(simulation.data)
        graph = Graph.from_table(pipeline.names, simulation.edges)
        arguments = pipeline.problem(FULL_DATA).sample, graph, graph, "probit", 0
        yield f"Verdicts on {len(graph.edges)} edges and {rows:,} rows", seconds(weigh_edges, *arguments, repeats=1), ""


def main():
    data = Path(os.environ["OBN_REFERENCE_DIR"], "data", "ocd_depression_24.csv")
    print("| Work | Seconds | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for title, spent, target in (*ocd_rows(data, Path(folder, "ocd")), *long_rows()):
            print(f"| {title} | {spent:.2f} | {target} |")


if __name__ == "__main__":
    main()
