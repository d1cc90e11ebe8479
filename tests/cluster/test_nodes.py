"""A cluster of several nodes on this machine."""

import shutil
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

import obn_dist
from obn_dist import InputError
from obn_dist.api.run import Cancelled, run
from obn_dist.cluster.connection import connect
from obn_dist.cluster.driver import Dispatch
from obn_dist.cluster.embedded import embedded_ray
from obn_dist.settings import Resources
from tests.ray_fixtures import ExtraNode, ray_environment, ray_processes
from tests.runs import assert_same_replicates, job, survey
from tests.service.harness import eventually


@pytest.fixture
def nodes(monkeypatch, tmp_path):
    """Gives a function that starts a head, and one that adds a node."""
    monkeypatch.chdir(tmp_path)
    Path("numba.py").write_text("raise SystemExit('a file beside the data was run')")
    for setting in ("initial_delay_ms", "period_ms"):
        monkeypatch.setenv(f"RAY_health_check_{setting}", "500")
    with ExitStack() as stack:
        environment = stack.enter_context(ray_environment())

        def add(address, **variables):
            node = ExtraNode(address, environment | variables)
            stack.callback(node.kill)
            return node

        yield lambda cores: stack.enter_context(embedded_ray(cores)), add


def test_every_node_works_and_losing_one_and_gaining_another_changes_nothing(nodes, monkeypatch):
    start_head, add = nodes
    address = start_head(1)
    doomed, steady, late = add(address), add(address), None
    absorb, worked = Dispatch.absorb, set()

    def absorb_and_disturb(dispatch, task, outcome):
        nonlocal late
        worked.add(outcome.node)
        if len(worked) == 3 and late is None:
            doomed.kill()
            late = add(address)
        return absorb(dispatch, task, outcome)

    def stop_once_all_have_worked(progress):
        if len(worked) == 4:
            raise Cancelled(progress.done)

    with connect(Resources(address=address)) as cluster, monkeypatch.context() as patch:
        patch.setattr(Dispatch, "absorb", absorb_and_disturb)
        with pytest.raises(Cancelled) as stopped:
            run(job(bootstrap=100_000), cluster, "out", stop_once_all_have_worked, report=False)
        done = stopped.value.args[0]
        disturbed = run(job(bootstrap=done), cluster, "out", report=False)
    assert {doomed.id, steady.id, late.id} < worked
    assert_same_replicates(disturbed, obn_dist.learn(survey(), bootstrap=done, workers=1))


def test_a_worker_with_another_version_is_named(nodes, tmp_path):
    copy = tmp_path / "elsewhere" / "obn_dist"
    shutil.copytree(Path(obn_dist.__file__).parent, copy)
    (copy / "version.py").write_text('__version__ = "0.0.1"\n')
    start_head, add = nodes
    address = start_head(0)
    node = add(address, PYTHONPATH=str(copy.parent))
    with pytest.raises(InputError, match=rf"\(node {node.id[:8]}\), where it is 0\.0\.1\. Install the same"):
        obn_dist.learn(survey(), bootstrap=2, address=address)


def test_an_idle_server_leaves_the_workers_idle(nodes):
    """An autoscaler removes only the nodes that Ray reports as idle."""
    from ray.autoscaler.v2.sdk import get_cluster_status

    start_head, add = nodes
    address = start_head(0)
    worker = add(address)
    with connect(Resources(address=address), eager=True) as cluster:
        eventually(lambda: len(ray_processes("ray::Shard")) == 2)
        assert list(cluster.map(abs, [-1])) == [(0, 1)]
        eventually(lambda: worker.id in {node.node_id for node in get_cluster_status(address).idle_nodes}, 0.2)


def test_a_task_that_runs_out_of_memory_is_given_up(nodes, monkeypatch):
    """Ray's own memory monitor kills it, at a threshold that any machine is past."""
    monkeypatch.setenv("RAY_memory_usage_threshold", "0.001")
    monkeypatch.setenv("RAY_memory_monitor_refresh_ms", "100")
    start_head, _ = nodes
    with connect(Resources(address=start_head(1))) as cluster, pytest.raises(InputError, match="ran out of memory"):
        list(cluster.map(time.sleep, [3600]))
