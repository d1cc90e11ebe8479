"""Against a mock of S3 on loopback."""

import threading

import pytest
import requests
from moto.server import ThreadedMotoServer

import obn_dist
from obn_dist import InputError
from obn_dist.api.run import Cancelled, run
from obn_dist.cluster.connection import connect
from obn_dist.settings import Resources
from obn_dist.store.places import place_of
from tests.runs import assert_same_replicates, job, survey


@pytest.fixture(scope="module")
def uri():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"127.0.0.1:{server.get_host_and_port()[1]}"
    with pytest.MonkeyPatch.context() as patch:
        # Without keys, a region and this switch, the AWS library would ask a metadata service.
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        requests.put(f"http://{endpoint}/surveys").raise_for_status()
        yield lambda path: f"s3://name:hush@{path}?region=us-east-1&scheme=http&endpoint_override={endpoint}"
    server.stop()


def test_a_run_to_a_bucket_resumes_extends_and_loads(uri):
    out, cancel = uri("surveys/study"), threading.Event()
    obn_dist.learn(survey(), out, bootstrap=4)
    listing = place_of(out).names()
    assert {"summary.json", "report.html", "edge_probabilities.arrow"} <= set(listing)
    assert "partial" not in listing

    with connect(Resources(workers=1)) as cluster, pytest.raises(Cancelled):
        run(job(bootstrap=4000), cluster, out, lambda now: now.done > 12 and cancel.set(), cancel)
    assert obn_dist.learn(survey(), out, bootstrap=12).summary["resumed"] == 12
    assert_same_replicates(obn_dist.load(out), obn_dist.learn(survey(), bootstrap=12))

    with pytest.raises(InputError, match="s3://surveys/study holds another analysis"):
        obn_dist.learn(survey(), out, bootstrap=12, seed=1)


def test_a_missing_bucket_is_bad_input_and_no_key_is_shown(uri):
    with pytest.raises(InputError, match="s3://absent/study") as refusal:
        obn_dist.learn(survey(), uri("absent/study"))
    assert "hush" not in str(refusal.value)


def test_an_unknown_scheme_is_bad_input():
    with pytest.raises(InputError, match="Cannot use nowhere://a/b") as refusal:
        place_of("nowhere://name:hush@a/b")
    assert "hush" not in str(refusal.value)
