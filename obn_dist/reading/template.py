"""The codebook that `obn inspect` writes: it changes nothing until it is edited."""

from typing import Any

from obn_dist.codebook import Codebook, Entry, codebook_text, entry_text
from obn_dist.files import terminal_text
from obn_dist.reading.describe import gaps_line, levels_line
from obn_dist.reading.inventory import Inventory
from obn_dist.reading.objections import proposals
from obn_dist.reading.reading import Reading

_GUIDE = """\
# A codebook for obn. Edit it in a plain text editor, then add --codebook and its name to your command.
# A line that starts with # is a comment. Under a column's [heading] you may write:
#
#   use = true                 analyse the column (false: leave it out)
#   levels = [0, 1, 2, 3]      its answers from lowest to highest; text goes in "straight quotes"
#   levels = [0, 1, [2, 3]]    the same, with 2 and 3 merged
#   reverse = true             turn the order round
#   missing = [7, 9]           the codes or labels that mean no answer
#   cut = [30, 60]             instead of levels: cut a number into under 30, 30 to under 60, 60 or more
#   labels = ["low", "high"]   a name for each of the levels
#   ordered = false            the answers have no order, like regions; the column is then a cause only
#   name = "sleep"             what to call the item in results
#   group = "Mood"             the items of a group are boxed in figures
#   blank = 0                  an empty cell means this level, as with a tick box

"""


def write_template(inventory: Inventory) -> str:
    given = inventory.settings.codebook or Codebook()
    sections = {name: _section(reading, inventory.left_out.get(name)) for name, reading in inventory.readings.items()}
    for members, proposal in proposals(inventory.used):
        # One section serves all who share a doubt, unless the user has begun to tell them apart.
        shared = all(member.entry == Entry() for member in members)
        for member in members:
            name = member.column.name
            also = tuple(other.column.name for other in members[1:]) if shared else ()
            changes = proposal.model_dump(exclude_defaults=True) | {"use": True, "also": also, "confirmed": False}
            advice = f"CHECK: {member.doubt}. Correct the levels, lowest first, then delete 'confirmed = false'."
            sections[name] = _comments(member, advice) + entry_text(name, member.entry.model_copy(update=changes))
            if shared and member is not members[0]:
                del sections[name]
    return "\n".join([_GUIDE + codebook_text(Codebook(sheet=given.sheet)), *sections.values()])


def _section(reading: Reading, left_out: str | None) -> str:
    name, entry = reading.column.name, reading.entry.model_copy(update={"use": left_out is None})
    steps = reading.steps[::-1] if entry.reverse and not reading.doubt else reading.steps
    found: dict[str, Any] = {} if reading.declared or not steps else {"levels": tuple(step.code for step in steps)}
    if left_out is None:
        gaps = tuple(dict.fromkeys([*(entry.missing or ()), *reading.missing]))
        return _comments(reading) + entry_text(
            name, entry.model_copy(update=found | {"missing": gaps or entry.missing})
        )
    # As a comment only: the column may yet serve as a stratum or a group, where every code counts.
    offer = "".join(f"# {line}\n" for line in entry_text(name, Entry(**found)).split("\n")[1:-1])
    return _comments(reading, f"Left out: {left_out}.") + entry_text(name, entry) + offer


def _comments(reading: Reading, verdict: str = "") -> str:
    details = () if reading.unfit else (levels_line(reading, as_item=not verdict), gaps_line(reading))
    return "".join(f"# {terminal_text(line)}\n" for line in (reading.column.notes.text, *details, verdict) if line)
