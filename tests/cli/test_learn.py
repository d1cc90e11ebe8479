import socket

import pytest

from obn_dist.cli.main import main
from tests.runs import contents, survey


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "survey.csv"
    frame = survey().set_axis(["[bold]a", "b", "c", "d", "e", "f"], axis=1)
    frame.assign(same=1, height=[150 + row / 7 for row in range(300)], sex=["m", "f"] * 150).to_csv(path, index=False)
    return path


def learn(data, out, *words):
    return main(["learn", str(data), "--out", str(out), "--bootstrap", "5", *words])


def test_the_table_goes_to_standard_output_and_notices_to_the_log(data, tmp_path, capsys, caplog):
    assert learn(data, tmp_path / "out") == 0
    printed = capsys.readouterr().out
    assert "probability  strength  direction  verdict" in printed
    assert "[bold]a" in printed
    assert "Left out (continuous): 'height'" in caplog.text
    assert "height" not in printed
    assert {"summary.json", "report.html", "edges.csv"} <= set(contents(tmp_path / "out"))
    assert str(tmp_path) not in (tmp_path / "out/summary.json").read_text()


def test_a_run_by_groups_prints_what_differs(data, tmp_path, capsys):
    assert learn(data, tmp_path / "out", "--by", "sex") == 0
    assert "The networks" in capsys.readouterr().out
    assert {"report.html", "differences.csv", "groups/f/report.html"} <= set(contents(tmp_path / "out"))


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--columns", "b,nothing"], "nothing"),
        (["--columns", "b,c,same"], "same"),
        (["--columns", "b,c,height", "--method", "pc"], "height"),
        (["--columns", "b"], "item"),
        (["--bootstrap", "-1"], "bootstrap"),
        (["--restarts", "0"], "restarts"),
        (["--workers", "-2"], "workers"),
        (["--address", "no port"], "HOST:PORT"),
    ],
)
def test_bad_options_exit_with_2_and_touch_nothing(data, tmp_path, capsys, words, named):
    assert learn(data, tmp_path / "out", *words) == 2
    assert named in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("content", [None, "", "a,b,c\n", "a\n1\n2\n1\n2\n"])
def test_unusable_files_exit_with_2_and_leave_an_earlier_result(data, tmp_path, capsys, content):
    learn(data, tmp_path / "out")
    before = contents(tmp_path / "out")
    if content is not None:
        (tmp_path / "bad.csv").write_text(content)
    capsys.readouterr()
    assert learn(tmp_path / "bad.csv", tmp_path / "out", "--overwrite") == 2
    assert capsys.readouterr().err.startswith("obn: ")
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("below", ["", "below"])
def test_an_unwritable_out_exits_with_2(data, capsys, below):
    before = data.read_bytes()
    assert learn(data, data / below) == 2
    assert "Choose another --out" in capsys.readouterr().err
    assert data.read_bytes() == before


@pytest.mark.parametrize(("listening", "cause"), [(False, "refused"), (True, "something else listens")])
@pytest.mark.slow
def test_an_address_without_ray_exits_with_2(data, tmp_path, capsys, listening, cause):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        assert learn(data, tmp_path / "out", "--address", f"127.0.0.1:{ours.getsockname()[1]}") == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
