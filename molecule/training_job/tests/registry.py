"""Runs on a lab host: pushes an image of BusyBox to its registry. Usage: registry.py URL LOGIN:PASSWORD TAG"""

import base64
import hashlib
import io
import json
import sys
import tarfile
import urllib.request

DOCKER = "application/vnd.docker"


def send(method, url, data=b"", kind="application/octet-stream"):
    headers = {"Content-Type": kind, "Authorization": "Basic " + base64.b64encode(sys.argv[2].encode()).decode()}
    return urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method))


def push_blob(data, kind):
    digest = "sha256:" + hashlib.sha256(data).hexdigest()
    send("PUT", send("POST", f"{sys.argv[1]}/v2/tiny/blobs/uploads/").headers["Location"] + f"&digest={digest}", data)
    return {"mediaType": f"{DOCKER}.{kind}", "size": len(data), "digest": digest}


def layer():
    links = {name: f"usr/{name}" for name in ("bin", "lib", "lib64")}
    links |= {f"usr/bin/{name}": "busybox" for name in ("sh", "cat", "env", "sleep", "true")}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.add("/usr/bin/busybox", "usr/bin/busybox")
        for name, target in links.items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
        entry = tarfile.TarInfo("etc/image")
        entry.size = len(sys.argv[3])
        archive.addfile(entry, io.BytesIO(sys.argv[3].encode()))
    return buffer.getvalue()


if __name__ == "__main__":
    config = {"architecture": "amd64", "os": "linux", "config": {"Env": ["PATH=/usr/bin"]}}
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{DOCKER}.distribution.manifest.v2+json",
        "config": push_blob(json.dumps(config).encode(), "container.image.v1+json"),
        "layers": [push_blob(layer(), "image.rootfs.diff.tar.gzip")],
    }
    send("PUT", f"{sys.argv[1]}/v2/tiny/manifests/{sys.argv[3]}", json.dumps(manifest).encode(), manifest["mediaType"])
