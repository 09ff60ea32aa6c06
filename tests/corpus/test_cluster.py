"""On a Ray cluster of two nodes, and against an S3 server, the finds are those of one process.

Both run here.
"""

import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from support.shell import COREGOV, Result, Shell

from coregov.corpus.cluster import on_this_machine

pytestmark = pytest.mark.cluster

SEARCH = ("holdout", "audit", "--cases", "cases.jsonl", "--in")


@pytest.fixture(scope="module")
def store():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "ACCESS_KEY_ID": "test",
            "SECRET_ACCESS_KEY": "test",
            "DEFAULT_REGION": "us-east-1",
            "REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
        }.items():
            patch.setenv(f"AWS_{name}", value)
        import boto3

        yield boto3.client("s3")
    server.stop()


@pytest.fixture(scope="module")
def cluster(store):
    with on_this_machine():
        from ray.cluster_utils import Cluster

        small = {"num_cpus": 1, "object_store_memory": 100 << 20}
        nodes = Cluster(initialize_head=True, head_node_args=small | {"include_dashboard": False})
        nodes.add_node(**small)
        yield nodes
        nodes.shutdown()


def finds(reply, top):
    kinds = ("leaks", "fragments", "not_read")
    return [[each | {"path": each["path"].removeprefix(top)} for each in reply[kind]] for kind in kinds]


def large(corpus, copies):
    """A file that is searched in several parts, with cases at its end."""
    clean, web = ((corpus.path / f"data/{name}.jsonl").read_bytes() for name in ("clean", "web"))
    corpus.write("data/large.jsonl", clean * copies + web)
    return finds(corpus(*SEARCH, "data", status=1), "data")


def test_a_store_and_a_cluster_give_the_finds_of_one_process(corpus, store, cluster):
    corpus.write("data/cut.gz", (corpus.path / "data/part/1.jsonl.gz").read_bytes()[:300])
    alone, installed = large(corpus, 1300), Shell(corpus.path, installed=True)
    assert len(alone[0]) == 6 and len(alone[2]) == 1
    store.create_bucket(Bucket="corpus")
    for file in (file for file in (corpus.path / "data").rglob("*") if file.is_file()):
        store.upload_file(str(file), "corpus", f"v1/{file.relative_to(corpus.path / 'data')}")
    for place in ("data", "s3://corpus/v1"):
        for number, ray in enumerate(((), ("--ray", cluster.address))):
            # With a cache of its own, no run goes on from an earlier one.
            cache = {"XDG_CACHE_HOME": str(corpus.path / f"cache-{number}-{len(place)}")}
            assert finds(installed(*SEARCH, place, *ray, status=1, env=cache), place) == alone
    assert installed(*SEARCH, "s3://corpus/none", status=2).codes() == {"bad-input"}


def test_with_no_address_a_local_cluster_is_started(corpus):
    alone = finds(corpus(*SEARCH, "data", status=1), "data")
    assert finds(Shell(corpus.path, installed=True)(*SEARCH, "data", "--ray", status=1), "data") == alone


def searching_workers(cluster):
    """This cluster's own workers that are in the middle of a task."""
    raylets = {node.all_processes["raylet"][0].process.pid for node in cluster.list_all_nodes()}
    for children in (file for raylet in raylets for file in Path(f"/proc/{raylet}/task").glob("*/children")):
        for child in children.read_text().split():
            if Path(f"/proc/{child}/cmdline").read_bytes().startswith(b"ray::_search"):
                yield int(child)


def test_killing_a_worker_loses_nothing(corpus, cluster):
    alone = large(corpus, 4000)
    command = [COREGOV, *SEARCH, "data", "--ray", cluster.address, "--json"]
    with subprocess.Popen(command, cwd=corpus.path, stdout=subprocess.PIPE, text=True) as search:
        while not (workers := list(searching_workers(cluster))):
            assert search.poll() is None
            time.sleep(0.02)
        os.kill(workers[0], signal.SIGKILL)
        reply = Result(1, search.communicate()[0], "")
    assert finds(reply, "data") == alone


def test_an_address_with_no_cluster_is_refused(corpus):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        refused = corpus(*SEARCH, "data", "--ray", f"127.0.0.1:{unused.getsockname()[1]}", status=2)
    assert "no Ray cluster" in refused.finding("bad-input")["message"]
