#!/usr/bin/python3
"""Stands in for NVIDIA's device plugin, in its place and with its settings. It follows the kubelet's v1beta1 API.

Like the real one with the strategy cdi-cri, it writes a CDI file and answers with the names of CDI devices. It
registers again when the kubelet restarts, and reports a GPU whose device file has gone as unhealthy.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc

SOCKETS, DEVICES = Path("/var/lib/kubelet/device-plugins"), Path("/driver-root/dev")
OWN_SOCKET, KIND = SOCKETS / "nvidia-gpu.sock", "k8s.device-plugin.nvidia.com/gpu"


def field(number: int, value: bytes | str) -> bytes:
    """A protobuf field that has a length."""
    data = value.encode() if isinstance(value, str) else value
    length = bytes([len(data)]) if len(data) < 128 else bytes([len(data) % 128 + 128, len(data) // 128])
    return bytes([number * 8 + 2]) + length + data


def values(message: bytes) -> Iterator[bytes]:
    """Of a message that repeats one field, each shorter than 128 bytes."""
    while message:
        yield message[2 : 2 + message[1]]
        message = message[2 + message[1] :]


def present() -> set[str]:
    return {path.name.removeprefix("nvidia") for path in DEVICES.glob("nvidia[0-9]*")}


def serve(gpus: list[str]) -> Any:
    def list_and_watch(request: bytes, context: Any) -> Iterator[bytes]:
        told = None
        while context.is_active():
            if (now := present()) != told:
                yield b"".join(
                    field(1, field(1, gpu) + field(2, "Healthy" if gpu in now else "Unhealthy")) for gpu in gpus
                )
                told = now
            time.sleep(1)

    def allocate(request: bytes, context: Any) -> bytes:
        names = ([f"{KIND}={gpu.decode()}" for gpu in values(container)] for container in values(request))
        return b"".join(field(1, b"".join(field(5, field(1, name)) for name in own)) for own in names)

    methods = {
        "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda request, context: b""),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
        "Allocate": grpc.unary_unary_rpc_method_handler(allocate),
    }
    server = grpc.server(ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler("v1beta1.DevicePlugin", methods)])
    OWN_SOCKET.unlink(missing_ok=True)
    server.add_insecure_port(f"unix://{OWN_SOCKET}")
    server.start()
    with grpc.insecure_channel(f"unix://{SOCKETS}/kubelet.sock") as channel:
        request = field(1, "v1beta1") + field(2, OWN_SOCKET.name) + field(3, "nvidia.com/gpu")
        channel.unary_unary("/v1beta1.Registration/Register")(request, timeout=60, wait_for_ready=True)
    return server


def main() -> str:
    if os.environ.get("DEVICE_LIST_STRATEGY") != "cdi-cri" or os.environ.get("NVIDIA_DRIVER_ROOT") != "/":
        return "This stand-in only has the strategy cdi-cri, with the driver in /."
    if not (gpus := sorted(present())):
        return "No devices found."
    spec = {
        "cdiVersion": "0.6.0",
        "kind": KIND,
        "devices": [{"name": gpu, "containerEdits": {"deviceNodes": [{"path": f"/dev/nvidia{gpu}"}]}} for gpu in gpus],
        "containerEdits": {"deviceNodes": [{"path": "/dev/nvidiactl"}]},
    }
    Path("/var/run/cdi/k8s.device-plugin.nvidia.com-gpu.json").write_text(json.dumps(spec))
    while True:
        server = serve(gpus)
        while OWN_SOCKET.exists():  # A kubelet that starts deletes it.
            time.sleep(1)
        server.stop(0).wait()


if __name__ == "__main__":
    sys.exit(main())
