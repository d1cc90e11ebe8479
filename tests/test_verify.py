from importlib import import_module
from pathlib import Path

import pytest

from scripts.verify.targets import check, verify

SCRIPTS = sorted(path.stem for path in (Path(__file__).parents[1] / "scripts/verify").glob("*.py"))


@pytest.mark.parametrize(("measured", "status"), [(1.0, 0), (3.0, 1), (float("nan"), 1)])
def test_a_missed_target_fails_the_script_after_every_check_has_run(measured, status, capsys):
    with pytest.raises(SystemExit) as end:
        verify(lambda: check("First", measured, "at most 2", measured <= 2), lambda: check("Second", 0, 0, met=True))
    printed = capsys.readouterr()
    assert end.value.code == status
    assert "| Second | 0 | 0 |" in printed.out
    assert ("Missed: First" in printed.err) == bool(status)


@pytest.mark.parametrize("script", SCRIPTS)
def test_each_script_loads_and_can_fail(script):
    assert import_module(f"scripts.verify.{script}").verify is verify
