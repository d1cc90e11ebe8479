"""A parsed survey: its items, level codes and sampling design, and the samples drawn from it."""
