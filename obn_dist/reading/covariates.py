"""Which columns are covariates, and which are read as continuous."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import Any

from obn_dist.reading.lexicon import known, plain
from obn_dist.reading.names import chosen, has_word, names_id
from obn_dist.reading.non_items import find_choices
from obn_dist.reading.scale import CONTINUOUS, FREE_TEXT, ID, MOST_RATING_LEVELS, WEIGHT, Scale, read_scale
from obn_dist.reading.wording import is_other, is_rating
from obn_dist.settings import DataSettings, Settings


def declare_kinds(scales: dict[str, Scale], settings: DataSettings, roles: Collection[str]) -> None:
    """Mark the covariates that the user asked for, and read again what only that request makes usable."""
    aliases = {scale.name: name for name, scale in scales.items()} | {name: name for name in scales}
    asked, named = chosen(settings.columns, aliases, "--columns")
    matched, by_name = chosen(() if settings.no_covariates else settings.covariates, aliases, "--covariates")
    for name, scale in scales.items():
        own = scale.declaration
        wanted = own.use is not False and (name in matched if own.covariate is None else own.covariate)
        covariate = name in by_name or (wanted and not settings.no_covariates and name not in roles)
        one_by_one = name in named or bool(own.use and (name in asked or not settings.columns))
        if name not in roles and (covariate or one_by_one) and (lines := _implied_lines(scale, covariate, settings)):
            scales[name] = scale = read_scale(scale.column, own.model_copy(update=lines), settings.missing_codes)
        scale.covariate = covariate


def _implied_lines(scale: Scale, covariate: bool, settings: DataSettings) -> dict[str, Any]:
    """What the codebook would have to say for the column to be read as it was meant."""
    name, own = scale.column.name, scale.declaration
    if scale.declared or own.ordered is False:
        return {}
    if covariate and (scale.unfit == FREE_TEXT or has_word(name, "categories")) and len(scale.answers) > 2:
        return {"ordered": False}
    is_number = scale.unfit in (CONTINUOUS, WEIGHT) or (scale.unfit == ID and not names_id(name))
    takes_curves = not isinstance(settings, Settings) or settings.can_hide
    unlabelled = scale.numbers.keys() - scale.column.notes.labels.keys()
    is_long = covariate and takes_curves and not scale.unfit and len(unlabelled) > MOST_RATING_LEVELS
    return {"continuous": True} if (is_number or is_long) and own.continuous is None else {}


def is_background(scale: Scale, others: Sequence[Scale]) -> bool:
    """Whether its whole name or label is that of an age, a sex or the like, and its answers do not say otherwise."""
    texts = [plain(text) for text in (scale.column.name, scale.name, scale.text)]
    if not any(map(known("covariates").fullmatch, texts)):
        return False
    if 2 * sum(is_rating(step.label) for step in scale.steps) > len(scale.steps):
        return False
    # In a depression inventory, "sex" is the loss of interest in it.
    mates = sum(other is not scale and other.answers.keys() == scale.answers.keys() for other in others)
    return not (mates >= 2 and len(scale.answers) > 2 and any(map(known("topics").fullmatch, texts)))


def find_background(used: Sequence[Scale], settings: DataSettings) -> list[Scale]:
    """The analysed columns that are covariates although nobody said so."""
    if settings.no_covariates:
        return []
    effects: list[str] = []
    if isinstance(settings, Settings):
        given = set(settings.graph or ())
        effects += [target for source, target in given if (target, source) not in given]
        effects += [target for _, target in settings.constraints.required] if settings.constraints else []
    return [
        scale
        for scale in used
        if scale.declaration.covariate is None
        and not scale.covariate
        and is_background(scale, used)
        and not any(text in (scale.name, scale.declaration.group) or fnmatchcase(scale.name, text) for text in effects)
    ]


def settle_order(covariates: Sequence[Scale], asked: bool) -> None:
    """A covariate needs no order, so one that is in doubt has none. Two levels are always in order."""
    choices = set(find_choices(covariates)) if asked else set()
    for scale in covariates:
        has_other = any(is_other(step.label) for step in scale.steps)
        doubted = scale.guessed or has_other or scale in choices
        if doubted and len(scale.steps) > 2 and not scale.declared:
            scale.declaration = scale.declaration.model_copy(update={"ordered": False})
        scale.guessed = False
