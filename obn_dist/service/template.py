"""Imported by the process that jobs are forked from, and by no other.

It runs a tiny analysis, so that each job starts with the libraries and the kernels loaded.
"""

import gc
import logging
from pathlib import Path
from tempfile import TemporaryDirectory

from obn_dist import InputError, learn, simulate
from obn_dist.files import is_disk_full
from obn_dist.service.execution import reporter

try:
    logging.disable()
    with TemporaryDirectory(prefix="obn-") as scratch:
        survey = Path(scratch, "survey.csv")
        simulate(items=4, rows=150, edge_probability=0.7).data.to_csv(survey, index=False)
        learn(survey, Path(scratch, "result"), bootstrap=1, workers=1, progress=reporter(lambda _: None))
except (OSError, InputError) as error:
    # Without room for temporary files, jobs only start more slowly.
    if not is_disk_full(error):
        raise
finally:
    logging.disable(logging.NOTSET)
# Otherwise each job's first collection would copy the memory that it shares with this process.
gc.freeze()
