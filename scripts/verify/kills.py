"""Twenty times kill -9 on a real server, at random moments of the upload, the run and the final write."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

import obn_dist
from scripts.verify.targets import expect, heading, row, verify
from tests.service.harness import Server
from tests.service.kills import STAGES, kill_trial

KILLS, REPLICATES = 20, 150


def main() -> None:
    rng = random.Random(0)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        data = folder / "survey.csv"
        obn_dist.simulate(items=5, rows=300, seed=1, edge_probability=0.5).data.to_csv(data, index=False)
        expected = obn_dist.learn(data, bootstrap=REPLICATES, workers=1, progress=False)
        heading("Kill", "Stage", "Moment", "Killed", "Replicates resumed", "Result (target: as if undisturbed)")
        resumed = 0
        with Server(folder, "--workers=1") as server:
            for number in range(1, KILLS + 1):
                stage, runner_too = STAGES[number % len(STAGES)], number % 2 == 0
                # A result that differs raises, since the server's state is then of no use to later trials.
                moment, kept = kill_trial(server, stage, data, expected, folder / str(number), rng, runner_too)
                killed = "server and runner" if runner_too else "server"
                row(number, stage, moment, killed, kept, "equal")
                resumed += kept
        expect(resumed > 0, "every result is equal, and finished replicates are kept")


if __name__ == "__main__":
    verify(main)
