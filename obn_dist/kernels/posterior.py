"""Each respondent's hidden values, given their answers: drawn from, or integrated over.

Newton's method finds the mode, and the normal approximation there proposes values. Missing answers are proposed
from their own regressions. The importance weight of a proposal then serves both a Metropolis step and the marginal
likelihood. All loops run across the respondents of a chunk, so that they vectorise.
"""

from typing import Any, NamedTuple

import numpy as np

from obn_dist.arrays import Flags, Floats, Ints
from obn_dist.kernels.elementary import clamp, exp, log, mix
from obn_dist.kernels.jit import inner, kernel, signed, unsigned
from obn_dist.kernels.links import CHUNK, LOWER, MIXED, OUTER_BOUND, PROBABILITY, ROWS_SIZE, UPPER, WEIGHT

QUANTILE_BITS = 14
_ROWS = 192
_LEAST_PROBABILITY, _FACTORS_PER_LOG = 1e-30, 9
_LONGEST_STEP = 1.0

# The rows of the scratch array.
_LOG_WEIGHT, _PRODUCT, _ETA, _STRETCH, _UP, _DOWN, _SLOPE, _CURVATURE, _CROSS, _CONSTANT, _TOP, _TOTAL = range(12)


class Equations(NamedTuple):
    """A network with hidden values, as arrays. The style, if any item is stretched, is the last hidden value."""

    order: Ints
    """The items, parents first."""
    arrows: Flags
    """[child, parent], with the hidden nodes after the items. Only the items' columns are read."""
    first_level: Ints
    """Where each item's levels start in a row of `effects`."""
    thresholds: Floats
    centres: Floats
    effects: Floats
    """A row for each item, and then for each hidden node."""
    slopes: Floats
    """Items by hidden values. Further columns are not read."""
    stretched: Flags
    style: float
    precision: Floats
    """Of the hidden values, given the covariates."""
    link_terms: Any
    quantiles: Floats
    """Equally likely values: of the normal distribution, and of the link's."""


class _Chunk(NamedTuple):
    answers: Any
    gaps: Flags
    has_gaps: Flags
    seeds: Ints
    values: Floats
    deviations: Floats
    """From the values' means, given the covariates."""
    gradient: Floats
    factor: Floats
    """The information at the mode, and then its Cholesky factor."""
    scratch: Floats
    rows: Floats
    terms: Floats


@inner
def _add_derivatives(model: Equations, chunk: _Chunk, item: int, count: int) -> None:
    """The information is Gauss-Newton's: it leaves out the stretch's own curvature, whose mean is zero."""
    scratch, terms, rows, gradient, factor = chunk.scratch, chunk.terms, chunk.rows, chunk.gradient, chunk.factor
    cells, style, slopes = unsigned(count), unsigned(len(gradient) - 1), model.slopes
    for cell in range(cells):
        at = unsigned(4) * cell
        scratch[_SLOPE, cell] = terms[at + unsigned(1)] - terms[at]
        scratch[_CURVATURE, cell] = terms[at + unsigned(2)] + terms[at + unsigned(3)]
    if model.stretched[item]:
        for cell in range(cells):
            at, up, down = unsigned(4) * cell, model.style * scratch[_UP, cell], model.style * scratch[_DOWN, cell]
            with_upper, with_lower, mixed = (
                terms[at + unsigned(2)],
                terms[at + unsigned(3)],
                rows[unsigned(MIXED) + cell],
            )
            scratch[_ETA, cell] = terms[at] * up - terms[at + unsigned(1)] * down
            scratch[_UP, cell] = with_upper * up * up + with_lower * down * down - mixed * (up - down) * (up - down)
            scratch[_CROSS, cell] = with_upper * up + with_lower * down
        for cell in range(cells):
            gradient[style, cell] += scratch[_ETA, cell]
            factor[style, style, cell] += scratch[_UP, cell]
    for one in range(unsigned(len(gradient))):
        slope = slopes[item, one]
        if slope != 0:
            for cell in range(cells):
                gradient[one, cell] += slope * scratch[_SLOPE, cell]
            for other in range(one + unsigned(1)):
                both = slope * slopes[item, other]
                if both != 0:
                    for cell in range(cells):
                        factor[one, other, cell] += both * scratch[_CURVATURE, cell]
            if model.stretched[item]:
                crossed = slope * (2 if one == style else 1)
                for cell in range(cells):
                    factor[style, one, cell] -= crossed * scratch[_CROSS, cell]


@inner
def _add_effects(model: Equations, chunk: _Chunk, child: int, count: int) -> None:
    scratch, answers, effects = chunk.scratch, chunk.answers, model.effects
    for parent in range(unsigned(len(answers))):
        if model.arrows[unsigned(child), parent]:
            first = unsigned(model.first_level[parent])
            for cell in range(unsigned(count)):
                scratch[_ETA, cell] += effects[unsigned(child), first + answers[parent, cell]]


@inner
def _visit_item(model: Equations, chunk: _Chunk, item: int, count: int, turn: int, bounds: Floats) -> None:
    """The probability of each row's answer. Unless `turn` is zero, the gaps are drawn first."""
    scratch, rows, answers, values, cells = chunk.scratch, chunk.rows, chunk.answers, chunk.values, unsigned(count)
    centre, stretched = model.centres[item], model.stretched[item]
    levels = model.first_level[item + 1] - model.first_level[item]
    bounds[0], bounds[levels] = -OUTER_BOUND, OUTER_BOUND
    for level in range(levels - 1):
        bounds[level + 1] = model.thresholds[item, level] - centre
    for cell in range(cells):
        scratch[_ETA, cell] = -centre
        rows[unsigned(WEIGHT) + cell] = not chunk.gaps[unsigned(item), cell]
    for hidden in range(unsigned(len(values))):
        slope = model.slopes[item, hidden]
        if slope != 0:
            for cell in range(cells):
                scratch[_ETA, cell] += slope * values[hidden, cell]
    _add_effects(model, chunk, item, count)
    for cell in range(count if turn and chunk.has_gaps[item] else 0):
        if chunk.gaps[item, cell]:
            place = unsigned(mix(chunk.seeds[cell] - 1 - item)) + unsigned(turn) * unsigned(mix(item))
            error = model.quantiles[1, place >> unsigned(64 - QUANTILE_BITS)]
            latent = (scratch[_ETA, cell] + error) / (scratch[_STRETCH, cell] if stretched else 1.0)
            answers[item, cell] = 0
            for level in range(1, levels):
                answers[item, cell] += latent > bounds[level]

    for cell in range(cells):
        answer = answers[unsigned(item), cell]
        scratch[_DOWN, cell], scratch[_UP, cell] = bounds[answer], bounds[unsigned(1) + answer]
    for cell in range(cells if stretched else unsigned(0)):
        scratch[_DOWN, cell] *= scratch[_STRETCH, cell]
        scratch[_UP, cell] *= scratch[_STRETCH, cell]
    for cell in range(cells):
        rows[unsigned(LOWER) + cell] = scratch[_DOWN, cell] - scratch[_ETA, cell]
        rows[unsigned(UPPER) + cell] = scratch[_UP, cell] - scratch[_ETA, cell]
    model.link_terms(count, rows, chunk.terms)
    for cell in range(cells):
        probability = clamp(rows[unsigned(PROBABILITY) + cell], _LEAST_PROBABILITY, 1.0)
        scratch[_PRODUCT, cell] *= probability if rows[unsigned(WEIGHT) + cell] else 1.0


@inner
def _add_prior(model: Equations, chunk: _Chunk, count: int) -> None:
    scratch, deviations, cells, hidden = chunk.scratch, chunk.deviations, unsigned(count), unsigned(len(chunk.values))
    for one in range(hidden):
        for cell in range(cells):
            scratch[_ETA, cell] = 0.0
        _add_effects(model, chunk, len(chunk.answers) + signed(one), count)
        for cell in range(cells):
            deviations[one, cell] = chunk.values[one, cell] - scratch[_ETA, cell]
    for one in range(hidden):
        for cell in range(cells):
            scratch[_ETA, cell] = 0.0
        for other in range(hidden):
            precision = model.precision[one, other]
            for cell in range(cells):
                scratch[_ETA, cell] -= precision * deviations[other, cell]
        for cell in range(cells):
            scratch[_LOG_WEIGHT, cell] += 0.5 * scratch[_ETA, cell] * deviations[one, cell]
        for cell in range(cells):
            chunk.gradient[one, cell] += scratch[_ETA, cell]


@inner
def _visit(model: Equations, chunk: _Chunk, count: int, turn: int, derivatives: int) -> None:
    """Adds the log-density of the chunk's values and answers to the log-weights, but for the prior's constant."""
    scratch, values, gradient, cells = chunk.scratch, chunk.values, chunk.gradient, unsigned(count)
    bounds, hidden = np.empty(model.thresholds.shape[1] + 2), unsigned(len(values))
    for one in range(hidden if derivatives else unsigned(0)):
        for cell in range(cells):
            gradient[one, cell] = 0.0
        for other in range(one + unsigned(1)):
            for cell in range(cells):
                chunk.factor[one, other, cell] = model.precision[one, other]
    for cell in range(cells if model.style else unsigned(0)):
        scratch[_STRETCH, cell] = exp(clamp(model.style * values[hidden - unsigned(1), cell], -5.0, 5.0))
    for first in range(0, len(model.order), _FACTORS_PER_LOG):
        for cell in range(cells):
            scratch[_PRODUCT, cell] = 1.0
        for item in model.order[first : first + _FACTORS_PER_LOG]:
            _visit_item(model, chunk, item, count, turn, bounds)
            if derivatives:
                _add_derivatives(model, chunk, item, count)
        for cell in range(cells):
            scratch[_LOG_WEIGHT, cell] += log(scratch[_PRODUCT, cell])
    # Last, since a covariate's gaps have only now been drawn.
    _add_prior(model, chunk, count)


@inner
def _solve_backward(factor: Floats, vectors: Floats, count: int) -> None:
    for row in range(len(vectors) - 1, -1, -1):
        one = unsigned(row)
        for cell in range(unsigned(count)):
            vectors[one, cell] /= factor[one, one, cell]
        for other in range(one):
            for cell in range(unsigned(count)):
                vectors[other, cell] -= factor[one, other, cell] * vectors[one, cell]


@inner
def _newton_step(chunk: _Chunk, count: int) -> None:
    factor, step, cells, hidden = chunk.factor, chunk.gradient, unsigned(count), unsigned(len(chunk.values))
    longest = chunk.scratch[_ETA]
    for one in range(hidden):
        for other in range(one + unsigned(1)):
            for before in range(other):
                for cell in range(cells):
                    factor[one, other, cell] -= factor[one, before, cell] * factor[other, before, cell]
            if other < one:
                for cell in range(cells):
                    factor[one, other, cell] /= factor[other, other, cell]
                for cell in range(cells):
                    step[one, cell] -= factor[one, other, cell] * step[other, cell]
        for cell in range(cells):
            # No posterior is much wider than the prior, though a link that is not concave can make it seem so.
            factor[one, one, cell] = np.sqrt(clamp(factor[one, one, cell], 0.8, 1e12))
            step[one, cell] /= factor[one, one, cell]
    _solve_backward(factor, step, count)
    for cell in range(cells):
        longest[cell] = _LONGEST_STEP
    for one in range(hidden):
        for cell in range(cells):
            longest[cell] = clamp(abs(step[one, cell]), longest[cell], np.inf)
    for one in range(hidden):
        for cell in range(cells):
            chunk.values[one, cell] += step[one, cell] * _LONGEST_STEP / longest[cell]


@inner
def _propose(model: Equations, chunk: _Chunk, modes: Floats, count: int, draw: int, width: float) -> None:
    """Draws come in mirrored pairs along a lattice that each row shifts at random, which makes few go far."""
    scratch, values, cells = chunk.scratch, chunk.values, unsigned(count)
    for cell in range(cells):
        scratch[_LOG_WEIGHT, cell] = 0.0
    for one in range(unsigned(len(values))):
        # Multiples of the golden ratio, in an order that differs between the dimensions.
        along = unsigned(draw // 2) * (unsigned(mix(one)) if one else unsigned(0x9E3779B97F4A7C15))
        for cell in range(cells):
            place = unsigned(mix(chunk.seeds[cell] + signed(one))) + along
            normal = model.quantiles[0, place >> unsigned(64 - QUANTILE_BITS)]
            values[one, cell] = normal * (width if draw % 2 else -width)
            scratch[_LOG_WEIGHT, cell] += 0.5 * normal * normal
    _solve_backward(chunk.factor, values, count)
    for one in range(unsigned(len(values))):
        for cell in range(cells):
            values[one, cell] += modes[one, cell]
    _visit(model, chunk, count, draw + 1, signed(0))


@inner
def _weigh_current(model: Equations, chunk: _Chunk, modes: Floats, count: int, width: float) -> None:
    scratch, values, cells = chunk.scratch, chunk.values, unsigned(count)
    for cell in range(cells):
        scratch[_LOG_WEIGHT, cell] = 0.0
    for one in range(unsigned(len(values))):
        for cell in range(cells):
            scratch[_ETA, cell] = 0.0
        for other in range(one, unsigned(len(values))):
            for cell in range(cells):
                scratch[_ETA, cell] += chunk.factor[other, one, cell] * (values[other, cell] - modes[other, cell])
        for cell in range(cells):
            scratch[_LOG_WEIGHT, cell] += 0.5 * (scratch[_ETA, cell] / width) ** 2
    _visit(model, chunk, count, signed(0), signed(0))


@inner
def _copy(source: Any, start: int, target: Any, first: int, count: int) -> None:
    for row in range(unsigned(len(source))):
        for cell in range(unsigned(count)):
            target[row, unsigned(first) + cell] = source[row, unsigned(start) + cell]


@inner
def _accept(chunk: _Chunk, first: int, count: int, codes: Any, values: Floats, fresh: bool) -> None:
    scratch = chunk.scratch
    for cell in range(count):
        uniform = (unsigned(mix(mix(chunk.seeds[cell]))) >> unsigned(11)) * 2.0**-53 + 2.0**-54
        scratch[_ETA, cell] = fresh or log(uniform) < scratch[_LOG_WEIGHT, cell] - scratch[_TOP, cell]
    for one in range(len(values)):
        for cell in range(count):
            values[one, first + cell] = chunk.values[one, cell] if scratch[_ETA, cell] else values[one, first + cell]
    for item in range(len(codes)):
        for cell in range(count if chunk.has_gaps[item] else 0):
            if scratch[_ETA, cell]:
                codes[item, first + cell] = chunk.answers[item, cell]


@inner
def _add_to_integrals(chunk: _Chunk, first: int, count: int, integrals: Floats, draw: int) -> None:
    """Weighted means, updated so that no weight overflows."""
    scratch, hidden = chunk.scratch, len(chunk.values)
    for cell in range(count):
        weight, total = scratch[_LOG_WEIGHT, cell], scratch[_TOTAL, cell] if draw else -1e300
        top = max(weight, total)
        scratch[_TOTAL, cell] = top + log(1 + exp(clamp(-abs(weight - total), -600.0, 0.0)))
        scratch[_ETA, cell] = exp(clamp(weight - scratch[_TOTAL, cell], -600.0, 0.0))
        integrals[0, first + cell] = scratch[_TOTAL, cell] + scratch[_CONSTANT, cell]
    for one in range(hidden):
        for cell in range(count):
            value, share, row = chunk.values[one, cell], scratch[_ETA, cell], first + cell
            integrals[1 + one, row] += share * (value - integrals[1 + one, row])
            integrals[1 + hidden + one, row] += share * (value * value - integrals[1 + hidden + one, row])


@kernel
def visit_respondents(
    model: Equations,
    codes: Any,
    gaps: Flags,
    seeds: Ints,
    modes: Floats,
    newton_steps: int,
    values: Floats,
    fresh: bool,
    draws: int,
) -> None:
    """Move `modes` on by some Newton steps. Then either, without `draws`, make one Metropolis step on `values` and
    on the gaps of `codes`, which is always taken if they are `fresh`; or write to `values` each row's log sum of
    that many weights, the means of its hidden values, and their mean squares.
    """
    items, hidden = len(codes), len(modes)
    chunk = _Chunk(
        np.zeros((items, _ROWS), np.uint8),
        np.zeros((items, _ROWS), np.bool_),
        np.zeros(items, np.bool_),
        np.zeros(_ROWS, np.int64),
        np.zeros((hidden, _ROWS)),
        np.zeros((hidden, _ROWS)),
        np.zeros((hidden, _ROWS)),
        np.zeros((hidden, hidden, _ROWS)),
        np.zeros((_TOTAL + 1, _ROWS)),
        np.zeros(ROWS_SIZE),
        np.zeros(4 * CHUNK),
    )
    centres, scratch, zero = np.zeros((hidden, _ROWS)), chunk.scratch, signed(0)
    # A little wider than the approximation, whose tails are too thin.
    width = 1 + 0.12 / np.sqrt(max(hidden, 1))
    for first in range(0, len(seeds), _ROWS):
        count = signed(min(_ROWS, len(seeds) - first))
        for cell in range(count):
            chunk.seeds[cell] = seeds[first + cell]
        for item in range(items):
            any_gap = False
            # A proposal must not depend on the last draw, so a gap stands at the middle level.
            middle = np.uint8((model.first_level[item + 1] - model.first_level[item]) // 2)
            for cell in range(unsigned(count)):
                gap = chunk.gaps[item, cell] = gaps[item, unsigned(first) + cell]
                chunk.answers[item, cell] = middle if gap else codes[item, unsigned(first) + cell]
                any_gap |= gap
            chunk.has_gaps[item] = any_gap
        _copy(modes, first, chunk.values, zero, count)
        for _ in range(newton_steps if hidden else 0):
            _visit(model, chunk, count, zero, signed(1))
            _newton_step(chunk, count)
        _copy(chunk.values, zero, modes, first, count)
        _copy(chunk.values, zero, centres, zero, count)

        if draws:
            for cell in range(count):
                scratch[_CONSTANT, cell] = 0.0
            for one in range(hidden):
                for cell in range(count):
                    scratch[_CONSTANT, cell] += log(width / chunk.factor[one, one, cell])
        elif not fresh:
            _copy(values, first, chunk.values, zero, count)
            _copy(codes, first, chunk.answers, zero, count)
            _weigh_current(model, chunk, centres, count, width)
            for cell in range(count):
                scratch[_TOP, cell] = scratch[_LOG_WEIGHT, cell]
        for draw in range(max(draws, 1)):
            _propose(model, chunk, centres, count, draw, width)
            if draws:
                _add_to_integrals(chunk, first, count, values, draw)
            else:
                _accept(chunk, first, count, codes, values, fresh)
