"""A real Ray cluster on loopback addresses, and an S3 server that can be made to fail."""

import contextlib
import logging
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import psutil
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from processes import quiet_environment, wait_until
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
    def __init__(self, command, environment, log):
        self._log = log
        with log.open("w") as file:
            self._process = subprocess.Popen(command, env=environment, stdout=file, stderr=file)

    def wait(self):
        wait_until(lambda: "Ray runtime started" in self._log.read_text() or self._process.poll())
        assert self._process.poll() is None, self._log.read_text()

    def processes(self):
        parent = psutil.Process(self._process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self):
        if self._process.poll() is None:
            for process in self.processes():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            self._process.wait()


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
            "RAY_health_check_period_ms": "500",
            "RAY_health_check_initial_delay_ms": "0",
        }
        port, dashboard, self.metrics_port = free_port(), free_port(), free_port()
        self.address, self.dashboard = f"{HEAD}:{port}", f"http://127.0.0.1:{dashboard}"
        self.nodes = []
        head = ["--head", f"--port={port}", f"--dashboard-port={dashboard}"]
        self._head = [*head, f"--metrics-export-port={self.metrics_port}", f"--num-cpus={cpus}"]

    def _start(self, options, prefix=(), environment=None):
        common = ["--block", "--min-worker-port=0", "--max-worker-port=0"]
        common += [
            f"--node-ip-address=127.0.0.{2 + len(self.nodes)}",
            f"--object-store-memory={2**27}",
        ]
        common += [f"--dashboard-agent-listen-port={free_port()}"]
        log = self._home / f"node{len(self.nodes)}.log"
        command = [*prefix, *RAY, "start", *common, *options]
        self.nodes.append(node := Node(command, self.environment | (environment or {}), log))
        node.wait()
        return node

    def add_node(self, hidden=None, options=()):
        """Where it may mount, the node has an empty disk of its own at `hidden`."""
        prefix = ()
        if hidden and can_mount():
            own = 'for d in "$0" "$RAY_TMPDIR"/ray/session_latest/runtime_resources; do '
            own += 'mkdir -p "$d" && mount -t tmpfs none "$d"; done; exec "$@"'
            prefix = ("unshare", "-m", "sh", "-c", own, os.fspath(hidden))
        return self._start([f"--address={self.address}", "--num-cpus=1", *options], prefix)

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
    """moto's server with one bucket. While `failing`, it answers 503 and counts `refused`."""

    def __init__(self):
        self.failing, self.refused = False, 0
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
        if not self.failing:
            return self._moto(request, respond)
        self.refused += 1
        respond("503 Service Unavailable", [("Content-Length", "0")])
        return []

    def download(self, prefix, folder):
        for entry in self._client.get_file_info(
            fs.FileSelector(f"{self.bucket}/{prefix}", recursive=True)
        ):
            if entry.is_file:
                target = Path(folder, entry.path.removeprefix(f"{self.bucket}/{prefix}/"))
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(self._client.open_input_file(entry.path).read())
        return folder

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self._patch = pytest.MonkeyPatch()
        for key, value in self.environment.items():
            self._patch.setenv(key, value)
        self._client = fs.S3FileSystem(
            endpoint_override=self._endpoint, region="us-east-1", allow_bucket_creation=True
        )
        self._client.create_dir(self.bucket)
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._patch.undo()
