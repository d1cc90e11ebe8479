"""What each column is for: an item, a part of the sampling design, or nothing."""

from collections import Counter
from dataclasses import dataclass, field

from obn_dist.arrays import Flags
from obn_dist.reading.covariates import find_background, settle_order
from obn_dist.reading.derived import find_derived
from obn_dist.reading.names import chosen, stem
from obn_dist.reading.non_items import CHOICES, RULES
from obn_dist.reading.respondents import Repeats, find_repeats
from obn_dist.reading.scale import CONTINUOUS, IN_OPTION, OFF_SCALE, Scale
from obn_dist.reading.skips import Skip, find_skipped
from obn_dist.reading.table import MOST_ITEMS
from obn_dist.settings import DataSettings

LONE = "not one of a set of questions with the same answers"
SKIPPED = "skipped by design"
NOT_NAMED = "not in --columns"


@dataclass(eq=False)
class Inventory:
    settings: DataSettings
    scales: dict[str, Scale]
    """All columns, in the file's order."""
    roles: dict[str, Scale]
    """The columns that --weights, --strata, --clusters and --by name."""
    notices: tuple[str, ...]
    false_rows: Flags
    """Previews and spam, whose cells were emptied."""
    asked: set[str] = field(default_factory=set)
    """The columns that --columns matches."""
    named: set[str] = field(default_factory=set)
    """The columns that the user asked for one by one, which must never be left out quietly."""
    left_out: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    screened_out: Skip | None = None
    """The respondents who were not asked most of the items."""
    derived: dict[str, str] = field(default_factory=dict)
    """The items that are used because they were asked for, although they were computed from others."""
    repeats: Repeats | None = None
    background: list[Scale] = field(default_factory=list)
    """The covariates that were told by their name or label."""

    @property
    def rows(self) -> int:
        return len(next(iter(self.scales.values())).column)

    @property
    def used(self) -> list[Scale]:
        return [scale for name, scale in self.scales.items() if name not in self.left_out]

    @property
    def items(self) -> list[Scale]:
        """Those used, without the covariates."""
        return [scale for scale in self.used if not scale.covariate]


def assign_roles(inventory: Inventory, batteries: list[list[Scale]]) -> None:
    left_out = inventory.left_out
    left_out |= {scale.column.name: f"a design column (--{role})" for role, scale in inventory.roles.items()}
    _select(inventory, {scale for battery in batteries for scale in battery})
    if len(inventory.used) <= MOST_ITEMS:
        _leave_out_non_items(inventory)
    _name_groups(inventory)
    _leave_out_skipped(inventory)
    if "clusters" not in inventory.roles:
        others = [inventory.scales[name] for name in left_out]
        inventory.repeats = find_repeats(inventory.items, others, inventory.roles.get("by"))
    inventory.left_out = {name: left_out[name] for name in inventory.scales if name in left_out}


def _select(inventory: Inventory, in_battery: set[Scale]) -> None:
    scales, wanted_columns = inventory.scales, inventory.settings.columns
    aliases = {scale.name: name for name, scale in scales.items()} | {name: name for name in scales}
    inventory.asked, inventory.named = chosen(wanted_columns, aliases, "--columns")
    if not inventory.settings.no_covariates:
        inventory.named |= chosen(inventory.settings.covariates, aliases, "--covariates")[1]

    minus_one_is_missing = any(scale.missing.get(-1) in (OFF_SCALE, IN_OPTION) for scale in scales.values())
    for name, scale in scales.items():
        declaration = scale.declaration
        spoiled = scale.declared and scale.unfit and declaration.use is None
        if not wanted_columns and (declaration.use or spoiled):
            inventory.named.add(name)
        if scale.covariate:
            inventory.asked.add(name)
            reason = scale.unfit
        elif wanted_columns and name not in inventory.asked:
            reason = scale.unfit or NOT_NAMED
        elif name in inventory.named:
            reason = scale.unfit
        elif declaration.use is False:
            reason = scale.unfit or "use = false in the codebook"
        elif minus_one_is_missing and set(scale.answers) == {-1, 1} and not scale.declared:
            reason = "only 1 and -1, which means no answer elsewhere"
        elif wanted_columns or scale.is_described or scale in in_battery:
            reason = scale.unfit
        else:
            reason = scale.unfit or LONE
        if reason:
            inventory.left_out.setdefault(name, reason)


def _leave_out_non_items(inventory: Inventory) -> None:
    wanted = {scale for scale in inventory.used if scale.column.name in inventory.named or scale.is_described}
    for reason, rule in RULES.items():
        used = [scale for scale in inventory.items if not scale.continuous]
        found = set(rule(used)) - wanted
        # Without other items, the user is asked about such lists instead.
        if reason != CHOICES or len(used) - len(found) >= 2:
            inventory.left_out |= {scale.column.name: reason for scale in found}
    inventory.background = find_background(inventory.used, inventory.settings)
    for scale in inventory.background:
        scale.covariate = True
    settle_order(inventory.background, asked=False)
    for scale, reason in find_derived(inventory.items, wanted).items():
        (inventory.derived if scale in wanted else inventory.left_out)[scale.column.name] = reason


def _name_groups(inventory: Inventory) -> None:
    stems = {scale.column.name: stem(scale.column.name) for scale in inventory.items}
    sizes = Counter(stems.values())
    for scale in inventory.used:
        own = stems.get(scale.column.name, "")
        default = own if 1 < sizes[own] < len(stems) else ""
        inventory.groups[scale.column.name] = default if scale.declaration.group is None else scale.declaration.group


def _leave_out_skipped(inventory: Inventory) -> None:
    used = inventory.items
    dropping = inventory.settings.missing == "drop"
    if len(used) < 2 or (dropping and inventory.settings.columns):
        return
    gates = [
        scale
        for name, scale in inventory.scales.items()
        if (name in inventory.left_out or scale.covariate)
        and (scale.unfit == CONTINUOUS or (scale.steps and not scale.unfit))
    ]
    groups = [stem(scale.column.name) for scale in used]
    skipped = {
        name: skip
        for name, skip in find_skipped(used, groups, gates).items()
        if not (declaration := inventory.scales[name].declaration).impute and declaration.blank is None
    }
    sizes = Counter(skipped.values())
    for name, skip in skipped.items():
        if skip.gate in gates and 2 * sizes[skip] > len(used):
            # Most of the questionnaire is not for these respondents, so they go rather than the items.
            inventory.screened_out = skip
        elif not (dropping and name in inventory.named):
            inventory.left_out[name] = f"{SKIPPED}: not asked {skip.rule}"
