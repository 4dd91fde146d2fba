"""A real Ray cluster on loopback addresses, and an S3 server that can be made to fail."""

import contextlib
import json
import logging
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import urllib.request
from pathlib import Path

import psutil
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from processes import Command, quiet_environment, wait_until
from pyarrow import fs
from werkzeug.serving import make_server

RAY = [sys.executable, "-m", "ray.scripts.scripts"]
HEAD = "127.0.0.2"  # an explicit address spares Ray its lookup of a route to the outside

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs several loopback addresses")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def can_mount():
    return (
        subprocess.run(["unshare", "-m", "true"], capture_output=True, check=False).returncode == 0
    )


class Node:
    def __init__(self, address, command, environment, log):
        self.address, self._log, self._known = address, log, set()
        with log.open("w") as file:
            self._process = subprocess.Popen(command, env=environment, stdout=file, stderr=file)

    def wait(self):
        wait_until(lambda: "Ray runtime started" in self._log.read_text() or self._process.poll())
        assert self._process.poll() is None, self._log.read_text()

    def processes(self):
        parent = psutil.Process(self._process.pid)
        return [parent, *parent.children(recursive=True)]

    def signal(self, number, name=None):
        """To all of the node's processes, or those with one name."""
        processes = self.processes()
        self._known.update(processes)  # they may outlive their parent
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                if name in (None, process.name()):
                    process.send_signal(number)

    def kill(self):
        if self._process.poll() is None:
            self.signal(signal.SIGKILL)
            self._process.wait()
        for process in self._known:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


class Cluster:
    """A head with `cpus` cores, to which `add_node` adds others."""

    def __init__(self, cpus=1):
        self._home = Path(tempfile.mkdtemp(prefix="c", dir="/tmp"))  # socket paths must be short
        (self._home / "ray_bootstrap_config.yaml").write_text("{}")  # no cloud metadata probe
        self.token = secrets.token_hex(32)
        self.environment = quiet_environment(self._home) | {
            "RAY_AUTH_TOKEN": self.token,
            "RAY_TMPDIR": str(self._home),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_health_check_period_ms": "200",
            "RAY_health_check_initial_delay_ms": "0",
        }
        port, dashboard, self.metrics_port = free_port(), free_port(), free_port()
        self.address, self.dashboard = f"{HEAD}:{port}", f"http://127.0.0.1:{dashboard}"
        self.nodes = []
        head = ["--head", f"--port={port}", f"--dashboard-port={dashboard}"]
        self._head = [*head, f"--metrics-export-port={self.metrics_port}", f"--num-cpus={cpus}"]
        self._head.append("--num-gpus=0")

    def _start(self, options, prefix=(), environment=None):
        common = ["--block", "--min-worker-port=0", "--max-worker-port=0"]
        address = f"127.0.0.{2 + len(self.nodes)}"
        common += [f"--node-ip-address={address}", f"--object-store-memory={2**27}"]
        common += [f"--dashboard-agent-listen-port={free_port()}"]
        log = self._home / f"node{len(self.nodes)}.log"
        command = [*prefix, *RAY, "start", *common, *options]
        node = Node(address, command, self.environment | (environment or {}), log)
        self.nodes.append(node)
        node.wait()
        return node

    def add_node(self, cpus=1, gpus=0, hidden=None, environment=None):
        """Where it may mount, the node has an empty disk of its own at `hidden`.

        Ray takes the node's word for its GPUs.
        """
        prefix = ()
        if hidden and can_mount():
            own = 'for d in "$0" "$RAY_TMPDIR"/ray/session_latest/runtime_resources; do '
            own += 'mkdir -p "$d" && mount -t tmpfs none "$d"; done; exec "$@"'
            prefix = ("unshare", "-m", "sh", "-c", own, os.fspath(hidden))
        options = [f"--address={self.address}", f"--num-cpus={cpus}", f"--num-gpus={gpus}"]
        return self._start(options, prefix, environment)

    def remove_nodes(self):
        """Leave only the head, and wait until Ray knows."""
        for node in self.nodes[1:]:
            node.kill()
        wait_until(lambda: len(self.listed("nodes", "ALIVE")) == 1, pause=0.3)

    def run(self, folder, job, *words, **options):
        words = "run", job, "--address", self.address, "--out", "out", *words
        return Command(folder, *words, environment=self.environment, **options)

    def get(self, url):
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {self.token}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.read().decode()

    def listed(self, kind, state):
        """The dashboard's nodes, actors or placement_groups that are in one state."""
        answer = json.loads(self.get(f"{self.dashboard}/api/v0/{kind}?detail=1&limit=10000"))
        return [each for each in answer["data"]["result"]["result"] if each["state"] == state]

    def __enter__(self):
        try:
            # Without this, a head looks up a route to a public address even if given its own.
            self._start(self._head, environment={"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"})
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.kill()
        shutil.rmtree(self._home, ignore_errors=True)


class S3Server:
    """moto's server with one bucket. It can be made to answer as AWS does when things go wrong.

    The next `failures` requests get a 503. Requests for which `denied(request)` holds get
    AccessDenied, and those signed for any region but `region` a PermanentRedirect.
    """

    def __init__(self):
        self.failures, self.region, self.denied = 0, "us-east-1", lambda request: False
        self._moto = DomainDispatcherApplication(create_backend_app)
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self._endpoint = f"http://127.0.0.1:{self._server.port}"
        self.bucket = f"bucket{self._server.port}"
        self.environment = {
            "AWS_ENDPOINT_URL": self._endpoint,
            "AWS_ENDPOINT_URL_S3": self._endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def _answer(self, request, respond):
        if self.failures > 0:
            self.failures -= 1
            status, code = "503 Service Unavailable", "SlowDown"
        elif f"/{self.region}/s3/" not in request["HTTP_AUTHORIZATION"]:
            status, code = "301 Moved Permanently", "PermanentRedirect"
        elif self.denied(request):
            status, code = "403 Forbidden", "AccessDenied"
        else:
            return self._moto(request, respond)
        body = f"<Error><Code>{code}</Code><Message>{status}</Message></Error>".encode()
        respond(status, [("Content-Length", str(len(body))), ("x-amz-bucket-region", self.region)])
        return [body]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self._patch = pytest.MonkeyPatch()
        for key, value in self.environment.items():
            self._patch.setenv(key, value)
        client = fs.S3FileSystem(
            endpoint_override=self._endpoint, region="us-east-1", allow_bucket_creation=True
        )
        client.create_dir(self.bucket)
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._patch.undo()
