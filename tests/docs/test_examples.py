"""Each page's examples run in order, in an empty folder. Commands run in this process, on fewer resamples."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from obn_dist.cli.main import main
from obn_dist.settings import Settings
from tests.docs.inputs import provide
from tests.docs.pages import PAGES, commands, examples, file_name
from tests.service.harness import Server

_SERVE = "obn serve --state obn-state &"
_ADDRESS = "127.0.0.1:50051"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Stands for `_SERVE` on every page, on a free port."""
    with Server(tmp_path_factory.mktemp("server"), "--workers=1") as server:
        yield server


def with_fewer_resamples(text):
    """In proportion, so that an example which extends a run still does."""
    return re.sub(r"(bootstrap[ =]+)([1-9]\d*)", lambda match: f"{match[1]}{max(2, int(match[2]) // 50)}", text)


def run_obn(command):
    if re.match(r"obn (learn|submit) ", command) and "--bootstrap" not in command:
        command = re.sub(r"^obn \w+", rf"\g<0> --bootstrap {Settings().bootstrap}", command)
    words = shlex.split(with_fewer_resamples(command), comments=True)[1:]
    assert main(words) == 0, command
    if "--out" in words:
        assert Path(words[words.index("--out") + 1]).exists(), command


def needs_server(text):
    return _SERVE in text or _ADDRESS in text


def case(page):
    marks = [pytest.mark.server] if any(needs_server(text) for _, text in examples(page)) else []
    return pytest.param(page, id=page.name, marks=marks)


@pytest.mark.parametrize("page", [case(page) for page in PAGES if examples(page)])
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    provide(page, tmp_path)
    for language, text in examples(page):
        if needs_server(text):
            address = request.getfixturevalue("server").address
            monkeypatch.setenv("OBN_SERVER", address)
            text = text.replace(_SERVE, "").replace(_ADDRESS, address)
        if language == "python":
            exec(compile(text, page.name, "exec"), {})
        elif language == "toml":
            Path(file_name(text)).write_text(with_fewer_resamples(text), encoding="utf-8")
        else:
            for command in commands(language, text):
                if command.startswith("obn "):
                    run_obn(command)
                else:
                    subprocess.run(["sh", "-ec", command], check=True)
