import secrets

import pytest

import obn_dist
from obn_dist.cli.main import main
from tests.service.harness import Server


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    path = tmp_path_factory.mktemp("survey") / "survey.csv"
    data = obn_dist.simulate(items=5, rows=300, seed=1, edge_probability=0.5).data
    data.assign(site=["north", "south"] * 150).to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def running_server(tmp_path_factory):
    limits = ["--max-upload-mb=30", "--max-queue=4", "--parallel-jobs=2", "--max-job-size=1e11", "--upload-timeout-s=3"]
    folder = tmp_path_factory.mktemp("server")
    (folder / "users.toml").touch()
    options = ["--workers=1", "--metrics=127.0.0.1:0", "--users", folder / "users.toml", *limits]
    with Server(folder, *options, token=secrets.token_hex(16)) as server:
        yield server


@pytest.fixture
def server(running_server, monkeypatch):
    """With no jobs, and known to the commands through the environment."""
    monkeypatch.setenv("OBN_SERVER", running_server.address)
    monkeypatch.setenv("OBN_TOKEN", running_server.token)
    yield running_server
    with running_server.client() as client:
        for status in list(client.jobs()):
            client.delete(status.id)
    assert running_server.job_folders() == []
    assert "Traceback" not in running_server.log


@pytest.fixture
def client(server):
    with server.client() as client:
        yield client


@pytest.fixture
def obn(capsys):
    def run(*words, status=0):
        assert main(list(map(str, words))) == status
        return capsys.readouterr()

    return run
