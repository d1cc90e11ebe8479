"""Small surveys with known answers, for the tests of reading."""

import numpy as np
import pandas as pd
import pyreadstat

from obn_dist import InputError
from obn_dist.codebook import parse_codebook
from obn_dist.reading.loading import load_survey
from obn_dist.settings import DataSettings

AGREEMENT = ("Strongly disagree", "Disagree", "Agree", "Strongly agree")


def answers(values, rows=200, seed=0):
    """Every value about equally often, in random order."""
    values = list(values)
    return [values[at % len(values)] for at in np.random.default_rng(seed).permutation(rows)]


def battery(values=range(1, 5), names=("q1", "q2", "q3", "q4"), rows=200, seed=0):
    return pd.DataFrame({name: answers(values, rows, seed + at) for at, name in enumerate(names)})


def settings(codebook=None, **options):
    return DataSettings(codebook=parse_codebook(codebook) if codebook else None, **options)


def load(data, codebook=None, **options):
    return load_survey(data, settings(codebook, **options))


def levels(survey):
    return {item.name: item.levels for item in survey.items}


def offered_lines(error):
    """The codebook that a message tells the user to paste."""
    text = str(error.value)
    return text[text.index("[columns") :]


def labelled(tmp_path, frame, labels):
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=dict.fromkeys(frame, labels))
    return tmp_path / "a.sav"


def settled(data, **options):
    """The survey, after pasting the offered lines if there is a stop."""
    try:
        return load(data, **options)
    except InputError as error:
        return load(data, str(error)[str(error).index("[columns") :], **options)
