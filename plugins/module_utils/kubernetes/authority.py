"""Kubernetes's certificate authorities, which the first controller keeps in its store, and what it issues with them."""

from __future__ import annotations

import base64
import json
import secrets
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from ..record_files import Damaged, read_checked
from ..records import KubernetesRecord, StoredKubernetes
from ..store import RESTORE, STORE
from . import places, survey
from .api import Api

# Each by its path in kubeadm's directory, without the ending.
AUTHORITIES = {"ca": "kubernetes", "front-proxy-ca": "front-proxy-ca", "etcd/ca": "etcd-ca"}
FILES = (*(f"{name}.{ending}" for name in AUTHORITIES for ending in ("crt", "key")), "sa.key", "sa.pub")
RECORD_FIELDS: dict[str, Any] = {"is_created": bool, "fixed": dict, "settings_digest": str, "checksums": dict}
CLIENTS = Path("/run/railyard-kubernetes")
ADMINISTRATORS = "kubeadm:cluster-admins"
DAY = 86400
AUTHORITY_DAYS, OPERATOR_DAYS, CLIENT_DAYS = 3650, 365, 7
# `openssl ca` is the only command of OpenSSL 3.0 that can date a certificate back, for hosts whose clock is behind.
OPENSSL_CONF = """
[ca]
default_ca = own
[own]
database = {directory}/index
serial = {directory}/serial
new_certs_dir = {directory}
default_md = sha256
policy = names
[names]
organizationName = optional
commonName = supplied
[authority]
basicConstraints = critical, CA:true
keyUsage = critical, digitalSignature, keyEncipherment, keyCertSign
subjectKeyIdentifier = hash
[client]
keyUsage = critical, digitalSignature, keyEncipherment
extendedKeyUsage = clientAuth
"""


class Authority:
    def __init__(self, store: Path = STORE, clients: Path = CLIENTS) -> None:
        self.directory, self._clients = store / "kubernetes", clients
        self._pki, self._record = self.directory / "pki", self.directory / "cluster.json"

    def record(self) -> KubernetesRecord | None:
        """None before there is one. Raises Damaged unless it and every key are as they were written."""
        if not self.directory.exists():
            return None
        try:
            record = cast(KubernetesRecord, read_checked(self._record, RECORD_FIELDS, f"To get it back, {RESTORE}."))
        except FileNotFoundError:
            raise Damaged(f"{self._record} is missing. To get it back, {RESTORE}.") from None
        for name in FILES:
            path = self._pki / name
            if not path.is_file() or survey.fingerprint(path.read_text("latin-1")) != record["checksums"].get(name):
                fix = f"Copy {places.PKI / name} there from a control-plane host, or {RESTORE}."
                raise Damaged(f"{path} is damaged or missing. {fix}")
        return record

    def summary(self) -> StoredKubernetes | None:
        """What the planner may know."""
        if (record := self.record()) is None:
            return None
        return StoredKubernetes(
            is_created=record["is_created"],
            fixed=record["fixed"],
            settings_digest=record["settings_digest"],
            authority=record["checksums"]["ca.crt"],
        )

    def create(self) -> KubernetesRecord:
        """The directory gets its name only when it is complete."""
        with tempfile.TemporaryDirectory(dir=self.directory.parent, prefix=".") as name:
            draft = Authority(Path(name))
            for path, subject in AUTHORITIES.items():
                for ending, text in zip(("crt", "key"), _issue(f"/CN={subject}", AUTHORITY_DAYS, None), strict=True):
                    write_atomically(draft._pki / f"{path}.{ending}", text.encode())
            write_atomically(draft._pki / "sa.key", programs.output_of(["openssl", "genrsa", "2048"]).encode())
            public = programs.output_of(["openssl", "rsa", "-pubout", "-in", str(draft._pki / "sa.key")])
            write_atomically(draft._pki / "sa.pub", public.encode())
            checksums = {name: survey.fingerprint(text) for name, text in draft.files().items()}
            record = KubernetesRecord(
                format=places.FORMAT, is_created=False, fixed={}, settings_digest="", checksums=checksums
            )
            draft.save(record)
            draft.directory.chmod(0o700)
            draft.directory.rename(self.directory)
        return record

    def save(self, record: KubernetesRecord) -> None:
        write_atomically(self._record, (json.dumps(record, indent=1, sort_keys=True) + "\n").encode())

    def files(self) -> dict[str, str]:
        """What a control-plane host needs before kubeadm runs."""
        return {name: (self._pki / name).read_text() for name in FILES}

    def api(self, addresses: list[str], timeout: float = 60) -> Api:
        servers = [f"{address}:{places.API_PORT}" for address in addresses]
        return Api(servers, lambda: self._identity("ca", f"/O={ADMINISTRATORS}/CN=railyard-controller"), timeout)

    def answering_server(self, addresses: Sequence[str]) -> str:
        """For a program that takes only one. When none answers, that program can say why."""
        for address in addresses:
            with suppress(Refusal):
                self.api([address]).get("/version")
                return address
        return addresses[0]

    def etcd(self, address: str) -> Api:
        return Api([f"{address}:{places.ETCD_PORT}"], lambda: self._identity("etcd/ca", "/CN=railyard"), name="etcd")

    def kubeconfig(self, address: str, user: str, days: int) -> dict[str, Any]:
        """An administrator's, with a new certificate."""
        certificate, key = _issue(f"/O={ADMINISTRATORS}/CN={user}", days, self._pki / "ca")
        encoded = [base64.b64encode(text.encode()).decode() for text in (self.files()["ca.crt"], certificate, key)]
        cluster = {"server": f"https://{address}:{places.API_PORT}", "certificate-authority-data": encoded[0]}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": user, "cluster": cluster}],
            "users": [{"name": user, "user": {"client-certificate-data": encoded[1], "client-key-data": encoded[2]}}],
            "contexts": [{"name": user, "context": {"cluster": user, "user": user}}],
            "current-context": user,
        }

    def _identity(self, authority: str, subject: str) -> tuple[Path, Path]:
        """The controller's own certificate, which is issued anew each day."""
        certificate = self._pki / f"{authority}.crt"
        path = self._clients / f"{survey.fingerprint(certificate.read_text('latin-1'))}.pem"
        if not path.exists() or not 0 <= time.time() - path.stat().st_mtime < DAY:
            write_atomically(path, "".join(_issue(subject, CLIENT_DAYS, self._pki / authority)).encode())
        return certificate, path


def _issue(subject: str, days: int, signer: Path | None) -> tuple[str, str]:
    """Returns a new certificate and its key. Without a signer, it is an authority's."""
    if not shutil.which("openssl", path=programs.SYSTEM_PATH):
        raise Refusal("The controller has no openssl. Run site.yml with it included.")
    with tempfile.TemporaryDirectory() as directory:
        conf, key, request = (Path(directory, name) for name in ("conf", "key", "request"))
        conf.write_text(OPENSSL_CONF.format(directory=directory))
        Path(directory, "index").touch()
        Path(directory, "serial").write_text(f"1{secrets.token_hex(16)[1:]}\n")
        new_key = ["-newkey", "rsa:2048", "-nodes", "-keyout", str(key)]
        programs.output_of(["openssl", "req", "-new", *new_key, "-subj", subject, "-out", str(request)])
        if signer:
            signing = ["-extensions", "client", "-cert", f"{signer}.crt", "-keyfile", f"{signer}.key"]
        else:
            signing = ["-extensions", "authority", "-selfsign", "-keyfile", str(key)]
        start = time.strftime("%y%m%d%H%M%SZ", time.gmtime(time.time() - 3600))
        validity = ["-startdate", start, "-days", str(days)]
        sign = ["openssl", "ca", "-batch", "-notext", "-config", str(conf), "-in", str(request)]
        return programs.output_of([*sign, *signing, *validity]), key.read_text()
