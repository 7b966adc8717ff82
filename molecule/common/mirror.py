"""A directory that one lab host serves over HTTP to the others."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from railyard.lab.stand_ins import apt


@dataclass
class Mirror:
    cluster: object
    server: str
    root: Path
    signer: apt.Signer

    @property
    def url(self):
        return f"http://{self.cluster.address(self.server)}:8080"

    def push(self):
        self.cluster.upload(self.server, self.root, "/srv/mirror")

    def sha256(self, path):
        return apt.sha256(self.root / path)


@contextmanager
def served(cluster, server, clients):
    cluster.root(server, "mkdir -p /srv/mirror; systemd-run python3 -m http.server -d /srv/mirror 8080")
    for host in clients:
        cluster.write(
            host, "/etc/apt/apt.conf.d/20mirror", f'Acquire::http::Proxy::{cluster.address(server)} "DIRECT";\n'
        )
    with apt.new_signer("railyard-test.") as signer:
        yield Mirror(cluster, server, cluster.scratch / "mirror", signer)


def unit(name, command):
    text = f"[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart={command}\n[Install]\nWantedBy=multi-user.target\n"
    return {f"/usr/lib/systemd/system/{name}.service": text}
