"""How a check prints its figures and fails: it goes on after a missed target, and exits with 1 at the end."""

import sys

_outcomes = []


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*titles):
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def expect(met, target):
    """Write `met` as what must hold, so that a NaN misses it."""
    _outcomes.append((bool(met), target))


def check(title, measured, target, met):
    """A row of a table of checks, figures and targets."""
    row(title, measured, target)
    expect(met, f"{title}: {measured}, against {target}")


def verify(*checks):
    _outcomes.clear()
    for one in checks:
        one()
    missed = [target for met, target in _outcomes if not met]
    print(f"\n{len(_outcomes) - len(missed)} of {len(_outcomes)} targets are met.", file=sys.stderr)
    for target in missed:
        print(f"Missed: {target}", file=sys.stderr)
    sys.exit(1 if missed else 0)
