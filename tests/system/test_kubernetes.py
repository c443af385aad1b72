"""Against a real API server on loopback. Nothing runs pods there, so the test does a kubelet's part."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
from pathlib import Path
from typing import Any, Iterator

import pytest

from .cluster_work import instance_of
from .harness import Muster, Running, require_program
from .waiting import eventually, wait_until

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "muster/conda-kubernetes/bin"
SEARCH_PATH = f"{os.environ['PATH']}:{CACHE}"

pytestmark = pytest.mark.skipif(
    not all(shutil.which(name, path=SEARCH_PATH) for name in ("etcd", "kube-apiserver", "kubectl")),
    reason="Kubernetes is not installed: run .ci/conda-kubernetes")


class Server:
    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self._folder, self._stack = folder, stack
        self._env = {"PATH": SEARCH_PATH, "HOME": str(folder)}
        self.config = folder / "kubeconfig"
        # A bound port is given to nobody else, and the server may share it.
        reserved = stack.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        self._write_credentials(port)
        # etcd takes these for Unix sockets in its working folder.
        client, peer = "unix://client:1", "unix://peer:1"
        self._start("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--heartbeat-interval=10",
                    "--election-timeout=100", f"--listen-client-urls={client}",
                    f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}",
                    f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}")
        self._wait_until((folder / "client:1").exists)
        self._start("kube-apiserver", f"--etcd-servers={client}", "--bind-address=127.0.0.1",
                    "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
                    f"--secure-port={port}", "--permit-port-sharing", "--token-auth-file=tokens",
                    "--tls-cert-file=cert", "--tls-private-key-file=key", "--service-account-key-file=key",
                    "--service-account-signing-key-file=key", "--service-account-issuer=test",
                    "--service-cluster-ip-range=10.96.0.0/24")
        self._wait_until(lambda: self._kubectl("get", "--raw=/readyz").returncode == 0)
        self._kubectl("create", "namespace", "science").check_returncode()

    def _write_credentials(self, port: int) -> None:
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048",
                        "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
                        "-keyout", "key", "-out", "cert"], cwd=self._folder, check=True, capture_output=True)
        token = secrets.token_hex()
        (self._folder / "tokens").write_text(f"{token},tester,1,system:masters\n")
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "cert"}
        self.config.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}))

    def _start(self, *argv: str) -> None:
        with (self._folder / f"{argv[0]}.log").open("wb") as log:
            process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *argv], cwd=self._folder,
                                       env=self._env, stdout=log, stderr=log)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)

    def _wait_until(self, condition: Any) -> None:
        assert eventually(condition), [log.read_text()[-2000:] for log in self._folder.glob("*.log")]

    def _kubectl(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["kubectl", f"--kubeconfig={self.config}", "--request-timeout=30s", *arguments],
                              env=self._env, capture_output=True, text=True)

    def objects(self) -> list[dict[str, Any]]:
        """Jobs, then Secrets."""
        return json.loads(self._kubectl("get", "jobs,secrets", "-n", "science", "-o", "json").stdout)["items"]


@pytest.fixture
def server(tmp_path_factory: pytest.TempPathFactory, muster: Muster) -> Iterator[Server]:
    require_program("openssl")
    muster.env["PATH"] += f":{CACHE}"
    with contextlib.ExitStack() as stack:
        yield Server(tmp_path_factory.mktemp("kubernetes"), stack)


def start_pod(muster: Muster, job: dict[str, Any], secret: dict[str, Any], index: int) -> Running:
    """With a folder in place of the Secret's mount, and none of the instance's files."""
    pod = job["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    (volume,) = (volume for volume in pod["volumes"] if "secret" in volume)
    (mount,) = (mount["mountPath"] for mount in container["volumeMounts"] if mount["name"] == volume["name"])
    assert volume["secret"]["secretName"] == secret["metadata"]["name"]
    root = muster.folder / f"pod-{index}"
    for name, data in secret["data"].items():
        muster.write(f"{root}/{name}", base64.b64decode(data).decode(), volume["secret"]["defaultMode"])
    return muster.spawn("env", "--chdir", root, f"HOME={root}", f"JOB_COMPLETION_INDEX={index}",
                        *(word.replace(mount, str(root)) for word in container["command"]))


def nodes_up(muster: Muster) -> dict[int, str]:
    nodes = instance_of(muster)["nodes"]
    return {node["id"]: node["group"] for node in nodes if node["state"] == "up"}


def test_pods_join_by_their_index_and_are_deleted_at_the_stop(muster: Muster, server: Server) -> None:
    """One test, since a server takes seconds to start."""
    muster.write("settings.yaml", f"""
        bursts:
          pods: &pods
            provider: kubernetes
            nodes: 3
            offset: 10
            args: [--kubeconfig={server.config}]
            join-args: [--node-cores, 2]
            namespace: science
            image: example.test/muster:1
            service-account: solver
            resources: {{cpu: 2, memory: 1Gi, nvidia.com/gpu: 1}}
            node-selector: {{spot: true, generation: 007}}
            volumes: {{data: '/data/"a": b'}}
          bad: {{<<: *pods, offset: 20, resources: {{cpu: plenty}}}}
        """)
    muster("start", "--config", "settings.yaml", "--listen", "127.0.0.1")
    assert '"ticket": "(hidden)"' in muster("burst", "pods", "--dry-run").out
    assert muster("burst", "bad", status=125).said("kubectl failed", "quantities must match")
    wait_until(lambda: not server.objects(), "the refused request's Secret is deleted")

    muster("burst", "pods")
    wait_until(lambda: len(server.objects()) == 2, "the Job and the Secret are there")
    job, secret = server.objects()
    assert [job["spec"][key] for key in ("completionMode", "completions", "parallelism")] == ["Indexed", 3, 3]
    pod = job["spec"]["template"]["spec"]
    assert pod["nodeSelector"] == {"spot": "true", "generation": "007"}
    assert pod["containers"][0]["resources"]["limits"] == {"cpu": "2", "memory": "1Gi", "nvidia.com/gpu": "1"}
    assert pod["containers"][0]["volumeMounts"][-1]["mountPath"] == '/data/"a": b'
    assert "annotations" not in secret["metadata"]

    pods = [start_pod(muster, job, secret, index) for index in (2, 0)]
    wait_until(lambda: nodes_up(muster) == {0: "home", 10: "pods", 12: "pods"}, "the pods have joined")
    muster("stop")
    for running in pods:
        running.wait()
    wait_until(lambda: not server.objects(), "the Job and the Secret are deleted")
