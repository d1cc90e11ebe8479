"""The files in deploy/: what can be validated offline, and their own commands on this machine's loopback."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
import yaml
from kubernetes_validate import validate
from packaging.requirements import Requirement

import obn_dist
from obn_dist.cluster.tasks import IN_PROCESS
from tests.ray_fixtures import ray_environment
from tests.service.harness import ROOT, assert_same_result, eventually, free_port

DEPLOY = ROOT / "deploy"
TOOLS = Path(sys.executable).parent
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
KUBERNETES = {document["kind"]: document for document in yaml.safe_load_all((DEPLOY / "kuberay.yaml").read_text())}
RAY_CLUSTER = KUBERNETES["RayCluster"]["spec"]
DOCKERFILE = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")

# Ray's own command, allowed several nodes as by default, on a machine whose network address is loopback.
RAY_ON_LOOPBACK = f"""#!{sys.executable} -P
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER = True
services.get_node_ip_address = lambda address=None: "127.0.0.1"
main()
"""


def test_the_compose_file_and_the_scripts_are_valid():
    schema = ["--builtin-schema", "vendor.compose-spec"]
    assert subprocess.run([TOOLS / "check-jsonschema", *schema, DEPLOY / "compose.yaml"]).returncode == 0
    assert subprocess.run([TOOLS / "shellcheck", DEPLOY / "slurm.sh", DEPLOY / "make-secrets"]).returncode == 0


def test_the_kubernetes_objects_are_valid():
    """No schema of RayCluster itself is at hand, so its pods are validated as pods."""
    groups = [RAY_CLUSTER["headGroupSpec"], *RAY_CLUSTER["workerGroupSpecs"]]
    pods = [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "node"}, **group["template"]} for group in groups]
    for document in [*pods, *(document for kind, document in KUBERNETES.items() if kind != "RayCluster")]:
        validate(document, "1.34", strict=True)
    for pod in pods:
        mounts = {mount["name"] for each in pod["spec"]["containers"] for mount in each.get("volumeMounts", ())}
        assert mounts == {volume["name"] for volume in pod["spec"].get("volumes", ())}


def test_the_image_has_the_sources_and_the_version_of_ray_that_the_others_expect():
    version = re.search(r"ray\[default\]==([\d.]+)", DOCKERFILE)[1]
    needs = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert version in next(need for need in needs if need.name == "ray").specifier
    assert version == RAY_CLUSTER["rayVersion"]
    allowed = (DEPLOY / "Dockerfile.dockerignore").read_text().split()
    for sources in re.findall(r"^COPY (.*) \S+$", DOCKERFILE, re.MULTILINE):
        assert all((ROOT / name).exists() and f"!{name}" in allowed for name in sources.split())


class Machine:
    """Stands in for containers and nodes. Their host names, ports and mounts become ours; nothing else changes."""

    def __init__(self, folder, environment):
        self.folder = folder
        self.service = f"127.0.0.1:{free_port()}"
        self._ray_port = free_port()
        self._environment = environment | {"PATH": f"{folder}:{TOOLS}:{os.environ['PATH']}"}
        self._started = []
        self.install("ray", RAY_ON_LOOPBACK)
        for name in ("RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"):
            self._environment.pop(name, None)

    def install(self, name, script):
        (self.folder / name).write_text(script)
        (self.folder / name).chmod(0o700)

    def await_nodes(self, count):
        """Nodes on one machine share a folder, and would take the same socket names if they started at once."""
        sockets = Path(self._environment["RAY_TMPDIR"], "ray/session_latest/sockets")
        eventually(lambda: len(list(sockets.glob("raylet*"))) >= count)

    def _localise(self, text):
        for theirs, ours in {
            "6379": str(self._ray_port),
            "head:": "127.0.0.1:",
            "0.0.0.0:50051": self.service,
            "/state/": f"{self.folder}/state/",
            "/run/secrets/obn/": "/run/secrets/",
            "/run/secrets/": f"{self.folder}/secrets/",
        }.items():
            text = text.replace(theirs, ours)
        return text

    def start(self, command, **variables):
        words = shlex.split(command) if isinstance(command, str) else map(str, command)
        process = subprocess.Popen(
            [self._localise(word) for word in words],
            cwd=self.folder,
            env=self._environment | {name: self._localise(value) for name, value in variables.items()},
            start_new_session=True,
        )
        self._started.append(process)
        return process

    def run(self, command, **variables):
        return self.start(command, **variables).wait(600)

    def clear(self):
        """As the end of a container or of a Slurm job does."""
        sessions = {process.pid for process in self._started}
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getsid(process.pid) in sessions:
                    process.kill()
        for process in self._started:
            process.wait()


@pytest.fixture
def machine(tmp_path):
    with ExitStack() as stack:
        machine = Machine(tmp_path, stack.enter_context(ray_environment()))
        stack.callback(machine.clear)
        obn_dist.simulate(items=4, rows=200, seed=1, edge_probability=0.6).data.to_csv(tmp_path / "s.csv", index=False)
        yield machine


def assert_ran_on_ray(result, machine):
    assert_same_result(result, obn_dist.learn(machine.folder / "s.csv", bootstrap=8, workers=1))
    assert set(result.summary["tasks"]) - {IN_PROCESS}


def assert_serves_over_tls(machine, service):
    secrets = machine.folder / "secrets"
    token = (secrets / "obn_token").read_text()

    def answer(**options):
        with obn_dist.Client(machine.service, reconnect_s=0, **options) as client:
            try:
                return list(client.jobs())
            except obn_dist.InputError as error:
                return error.status.name

    eventually(lambda: answer(token=token, ca_file=secrets / "tls.crt") == [] or service.poll() is not None, 0.5)
    assert answer(ca_file=secrets / "tls.crt") == "UNAUTHENTICATED"
    assert answer(token=token) == "UNAVAILABLE"
    with obn_dist.Client(machine.service, token=token, ca_file=secrets / "tls.crt", reconnect_s=0) as client:
        assert_ran_on_ray(client.learn(machine.folder / "s.csv", bootstrap=8), machine)
    service.terminate()
    assert service.wait(60) == 0


@pytest.mark.slow
def test_the_commands_of_the_image(tmp_path):
    warm_up = re.search(r"^RUN (obn .*)$", DOCKERFILE, re.MULTILINE)[1]
    environment = os.environ | {"PATH": f"{TOOLS}:{os.environ['PATH']}"}
    assert subprocess.run(["sh", "-c", warm_up], cwd=tmp_path, env=environment).returncode == 0
    assert not list(tmp_path.iterdir())


def test_the_commands_of_the_compose_file(machine):
    assert machine.run([DEPLOY / "make-secrets"]) == 0
    head, worker, service = (COMPOSE[name] for name in ("head", "worker", "service"))
    machine.start(head["command"], **head["environment"])
    machine.await_nodes(1)
    assert machine.run(head["healthcheck"]["test"], **head["environment"]) == 0
    machine.start(worker["command"], **worker["environment"])
    machine.await_nodes(2)
    assert_serves_over_tls(machine, machine.start(service["command"], **service["environment"]))


def test_the_commands_of_the_kuberay_cluster(machine):
    def ray_start(group, *options):
        """As the operator composes it."""
        return ["ray", "start", "--block", *options, *(f"--{k}={v}" for k, v in group["rayStartParams"].items())]

    assert machine.run([DEPLOY / "make-secrets"]) == 0
    head = RAY_CLUSTER["headGroupSpec"]
    _, sidecar = head["template"]["spec"]["containers"]
    variables = {"POD_IP": "127.0.0.1", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "shared-by-the-pods"}
    assert set(variables) == {variable["name"] for variable in sidecar["env"]}
    machine.start(ray_start(head, "--head", "--port=6379"), **variables)
    machine.await_nodes(1)
    service = machine.start(sidecar["command"], **variables)
    # No worker exists until the service is up, as when the autoscaler starts from none.
    eventually(lambda: (machine.folder / "state/obn/runner.lock").exists() or service.poll() is not None)
    machine.start(ray_start(RAY_CLUSTER["workerGroupSpecs"][0], "--address=head:6379", "--num-cpus=1"), **variables)
    assert_serves_over_tls(machine, service)


def test_the_slurm_script(machine):
    machine.install("srun", '#!/bin/bash\nwhile [[ $1 == --* ]]; do shift; done\necho "$@" >started\nexec "$@"\n')
    job = {
        "SLURM_JOB_ID": "4711",
        "SLURM_JOB_NUM_NODES": "2",
        "SLURM_CPUS_PER_TASK": "1",
        "SLURMD_NODENAME": "127.0.0.1",
    }
    assert machine.run([DEPLOY / "slurm.sh", "learn", "s.csv", "--bootstrap", "8", "--out", "result"], **job) == 0
    assert_ran_on_ray(obn_dist.load(machine.folder / "result"), machine)
    assert (machine.folder / "started").read_text().startswith("ray start --address=127.0.0.1:24711")
