"""One step of simulating respondents: from the parents' answers to the child's."""

import numpy as np
from numpy.typing import NDArray

from obn_dist.arrays import Codes, Floats
from obn_dist.kernels.jit import kernel


@kernel
def sum_effects(answers: Codes, effects: Floats, sums: Floats) -> None:
    """Add one parent's effects."""
    for row in range(len(sums)):
        sums[row] += effects[np.uint8(answers[row])]


@kernel
def cut(sums: Floats, noise: NDArray[np.float32], thresholds: Floats, answers: Codes) -> None:
    for row in range(len(sums)):
        answers[row] = 0
    for threshold in thresholds:
        for row in range(len(sums)):
            answers[row] += sums[row] + noise[row] > threshold
