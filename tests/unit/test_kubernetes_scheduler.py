"""Reading nodes and pods, and the client's refusals. The scenario kubernetes runs all this on a real API server."""

import base64
import hashlib
import json
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.module_utils.kubernetes import control, etcd, pods, volumes
from plugins.module_utils.kubernetes.api import Api
from plugins.module_utils.scheduler import gate
from plugins.module_utils.scheduler.interface import Resource
from plugins.module_utils.scheduler.kubernetes import REASON, KubernetesScheduler, state_of

NOW = pods.seconds("2026-01-01T01:00:00Z")


def pod(name="a", owner=None, node="gpu01", namespace="default", gpus=0, is_ready=True, age="00:00:00", **spec):
    owners = [{"kind": owner, "uid": owner, "controller": True}] if owner else []
    metadata = {"name": name, "namespace": namespace, "ownerReferences": owners}
    container = {"resources": {"limits": {"nvidia.com/gpu": str(gpus)}} if gpus else {}}
    return {
        "metadata": metadata | {"creationTimestamp": f"2026-01-01T{age}Z"},
        "spec": {"nodeName": node, "restartPolicy": "Always", "containers": [container]} | spec,
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": str(is_ready)}]},
    }


def node(*cordoned_by):
    entries = [{"manager": name, "fieldsV1": {"f:spec": {"f:unschedulable": {}}}} for name in cordoned_by]
    return {
        "metadata": {"name": "gpu01", "annotations": {REASON: "railyard health: Xid 79"}, "managedFields": entries},
        "spec": {"unschedulable": bool(cordoned_by)},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    }


@pytest.mark.parametrize(
    ("found", "is_work"),
    [
        (pod(), True),
        (pod(owner="ReplicaSet"), True),
        (pod(owner="DaemonSet"), False),
        (pod(owner="DaemonSet", gpus=1), True),
        (pod(namespace="kube-system"), False),
        (pod(namespace="kube-system", resourceClaims=[{"name": "gpu"}]), True),
        (pod(gpus=8) | {"status": {"phase": "Succeeded"}}, False),
    ],
)
def test_which_pods_make_a_node_busy(found, is_work):
    assert pods.is_work(found) == is_work


@pytest.mark.parametrize(
    ("setters", "reason"),
    [
        ((), ""),
        (("railyard",), "railyard health: Xid 79"),
        (("kubectl",), "cordoned by kubectl"),
        (("railyard", "kubectl"), "cordoned by kubectl"),
    ],
)
def test_a_cordon_is_railyards_only_if_nobody_else_has_set_it(setters, reason):
    assert state_of(node(*setters)).reason == reason


@given(st.lists(st.tuples(st.sampled_from([None, "A", "B", "DaemonSet"]), st.booleans(), st.booleans()), max_size=6))
def test_one_replica_leaves_at_a_time_and_none_while_a_sibling_starts(shapes):
    unfinished = [
        pod(str(number), owner, "gpu01" if is_here else "gpu02", is_ready=is_ready, age="00:59:30")
        for number, (owner, is_here, is_ready) in enumerate(shapes)
    ]
    chosen = pods.next_to_evict(unfinished, ["gpu01"], NOW)
    starting = {owner for owner, _, is_ready in shapes if not is_ready}
    expected = {owner for owner, is_here, _ in shapes if is_here and owner in ("A", "B")} - starting
    assert sorted(pods.owner(each)["uid"] for each in chosen) == sorted(expected)
    assert all(each["spec"]["nodeName"] == "gpu01" for each in chosen)


def test_a_job_is_waited_for_and_a_broken_replica_holds_nobody_up():
    assert pods.next_to_evict([pod(owner="Job", restartPolicy="Never")], ["gpu01"], NOW) == []
    assert pods.next_to_evict([pod("a", "A"), pod("b", "A", "gpu02", is_ready=False)], ["gpu01"], NOW) != []


def test_only_railyards_own_labels_are_taken_away():
    metadata = {"labels": {"old": "1", "theirs": "1"}, "annotations": {control.OWN_LABELS: "old"}}
    assert control.label_patch({"metadata": metadata}, {"new": "2"})["metadata"]["labels"] == {"old": None, "new": "2"}
    assert control.label_patch({"metadata": metadata}, {"old": "1"}) is None


def test_only_a_plain_claim_of_the_default_class_gets_a_directory():
    def volume(**changes):
        spec = {"storageClassName": "railyard-shared", "accessModes": [], "resources": {"requests": {"storage": "1"}}}
        claim = {"metadata": {"namespace": "n", "name": "c", "uid": "u"}, "spec": spec | changes}
        return volumes.volume_for(claim, "/data", "label")

    assert volume()["spec"]["hostPath"]["path"] == "/data/n.c.u"
    assert volume(storageClassName="fast") is volume(volumeMode="Block") is volume(volumeName="taken") is None


@given(st.lists(st.binary(min_size=1, max_size=40), min_size=1, max_size=4), st.data())
def test_a_snapshot_that_lacks_a_part_is_refused(tmp_path_factory, parts, data):
    target = tmp_path_factory.mktemp("snapshot") / "etcd.db"
    blobs = [*parts, hashlib.sha256(b"".join(parts)).digest()]
    messages = [{"result": {"blob": base64.b64encode(blob).decode()}} for blob in blobs]
    etcd.write_snapshot(messages, target)
    assert target.read_bytes() == b"".join(blobs)
    del messages[data.draw(st.integers(0, len(parts)))]
    with pytest.raises(Refusal, match="incomplete"):
        etcd.write_snapshot(messages, target)


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    new = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=api -addext subjectAltName=IP:127.0.0.1 -keyout -"
    path.write_bytes(subprocess.run(new.split(), check=True, capture_output=True).stdout)
    return path


@pytest.fixture
def server(identity):
    """Its `answer` is a status and a body, or None for silence."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if listening.answer is None:
                time.sleep(2)
                return
            status, body = listening.first_answers.pop() if listening.first_answers else listening.answer
            self.send_response(status)
            if status == 429:
                self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(body)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(identity)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        listening.socket = context.wrap_socket(listening.socket, server_side=True)
        listening.address, listening.first_answers = f"127.0.0.1:{listening.server_port}", []
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        yield listening
        listening.shutdown()


@pytest.mark.parametrize(
    "answer",
    [
        None,
        (200, b'{"items": ['),
        (200, b"{}"),
        (200, b""),
        (401, b'{"message": "Unauthorized"}'),
        (429, b""),
        (500, b""),
    ],
)
def test_the_gate_stays_shut_without_a_sound_answer(server, identity, answer):
    server.answer = answer
    scheduler = KubernetesScheduler(Api([server.address], lambda: (identity, identity), timeout=1), "gpu01")
    decision = gate.take_this_host(scheduler, "gpu01", "gpu", list(Resource), check_mode=False)
    assert decision.obstacle.startswith("it cannot tell whether it is busy")


def test_a_server_that_is_down_is_passed_over(server, identity):
    def work(*servers):
        scheduler = KubernetesScheduler(Api(servers, lambda: (identity, identity)), "gpu01")
        return gate.take_this_host(scheduler, "gpu01", "gpu", list(Resource), check_mode=False).obstacle

    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as closed:
        down = f"127.0.0.1:{closed.server_port}"
    server.answer = (200, json.dumps({"items": [pod()]}).encode())
    assert work(down, server.address) == "pod default/a runs here"
    assert "does not answer" in work(down)


def test_a_server_that_says_to_try_again_is_asked_again(server, identity):
    server.first_answers, server.answer = (
        [(429, b'{"message": "storage is (re)initializing"}')],
        (200, b'{"items": []}'),
    )
    assert Api([server.address], lambda: (identity, identity)).items("/api/v1/pods") == []
