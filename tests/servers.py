"""Real servers for tests, on loopback only."""

import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest

from tests.running import wait_until

ACCESS_KEY, SECRET_KEY = "test-access-key", "test-secret-key"
WARM_UP_SECONDS = 17  # until then SeaweedFS waits for volume servers, and an upload succeeds only by luck


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


@contextmanager
def running(command, log):
    with (
        log.open("w") as file,
        subprocess.Popen(list(map(str, command)), stdout=file, stderr=file) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def s3_server(folder):
    """SeaweedFS with one bucket, named corpus. The environment points at it while it runs."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (`weed`) is not on PATH")
    import s3fs

    credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identity = {"name": "tests", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{service}.port{kind}" for service in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = {
        **ports,
        "dir": folder,
        "ip": "127.0.0.1",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    options |= {"master.telemetry": "false", "master.volumeSizeLimitMB": 64, "volume.max": 100}
    command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]

    def has_bucket():
        with suppress(Exception), socket.create_connection(("127.0.0.1", ports["s3.port"])):
            filesystem = s3fs.S3FileSystem(skip_instance_cache=True)
            filesystem.makedirs("corpus", exist_ok=True)
            filesystem.pipe({f"corpus/ready/{number}": b"ready" for number in range(32)})
            return filesystem
        return None

    with pytest.MonkeyPatch.context() as patch, running(command, folder / "weed.log"):
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3.port']}")
        patch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        s3fs.S3FileSystem.clear_instance_cache()  # an earlier server's
        time.sleep(WARM_UP_SECONDS)
        yield wait_until(has_bucket)


@contextmanager
def dask_cluster(folder, workers, threads=1, restarting=False):
    """`dask scheduler` and `dask worker`, as a user starts them. Gives the address and the workers."""
    from distributed import Client

    (port,) = free_ports(1)
    address = f"tcp://127.0.0.1:{port}"
    dask = [sys.executable, "-m", "dask"]
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--nthreads", threads, "--memory-limit", 0, *loopback]
    worker.append("--nanny" if restarting else "--no-nanny")
    with ExitStack() as stack:
        stack.enter_context(
            running([*dask, "scheduler", "--port", port, *loopback], folder / "scheduler.log")
        )
        processes = [stack.enter_context(running(worker, folder / f"worker-{n}.log")) for n in range(workers)]
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address, processes
