"""Stand-ins for the Lustre and Weka clients. They check what the real ones check, then bind a shared directory."""

from mirror import unit

from railyard.lab.stand_ins.apt import Package, write_tree

KERNEL = "6.12.0-1-amd64"
MOUNT_HELPER = """#!/usr/bin/python3
import os, re, subprocess, sys
from pathlib import Path
source, target = sys.argv[1:3]
given = sys.argv[sys.argv.index("-o") + 1].split(",")
options = [option.partition("=")[::2] for option in given]
names = {name for name, _ in options} - {"rw", "ro", "_netdev"}
def need(condition, complaint):
    condition or sys.exit(f"error: {complaint}")
%s
need(Path("/home/.servers", name).is_dir(), f"no file system {name}")
subprocess.run(["mount", "--bind", "-o", "ro" if "ro" in given else "rw", f"/home/.servers/{name}", target], check=True)
Path(f"/run/options-of-{name}").write_text(",".join(given))
"""
LUSTRE_CHECKS = """
need(subprocess.run(["/usr/local/sbin/modprobe", "lustre"]).returncode == 0, "No such device")
need(names <= {"flock", "localflock", "noflock", "lazystatfs", "user_xattr", "retry"}, "Invalid argument")
nids, _, name = source.partition(":/")
wanted = {re.sub(r"(?<=[a-z])$", "0", nid.partition("@")[2]) for nid in re.split("[,:]", nids)}
configured = "".join(path.read_text() for path in Path("/etc/modprobe.d").glob("*.conf"))
networks = re.findall(r"(\\w+)\\((\\w+)\\)", "".join(re.findall("options lnet networks=.*", configured)))
need(any(net in wanted and Path("/sys/class/net", dev).exists() for net, dev in networks), "Network is down")
Path("/run/lustre-parameters").write_text("")
"""
LCTL = """#!/bin/sh
[ "$1" = set_param ] && [ -e /run/lustre-parameters ] || { echo "error: No such file or directory"; exit 2; }
# The server's own limit, by default, is 8.
case $2 in *.max_mod_rpcs_in_flight=*)
    [ "${2#*=}" -le 8 ] || { echo "error: Numerical result out of range"; exit 34; } ;;
esac
case $2 in osc.*=* | mdc.*=* | llite.*=* | ldlm.*=*) echo "$2" >> /run/lustre-parameters ;; *) exit 2 ;; esac
"""
WEKA_CHECKS = """
need(subprocess.run(["systemctl", "is-active", "-q", "weka-agent"]).returncode == 0, "the agent does not run")
need(names <= {"core", "num_cores", "net", "memory_mb", "readcache", "writecache", "forcedirect"}, "unknown option")
need(not {"core", "num_cores"} <= names and ("core", "0") not in options, "bad choice of cores")
need(("num_cores", "0") not in options or ("net", "udp") in options, "num_cores=0 needs net=udp")
nets = [value.partition("/")[0] for key, value in options if key == "net"]
need(nets and all(net == "udp" or Path("/sys/class/net", net).exists() for net in nets), "no such interface")
name = source.rpartition("/")[2]
"""


def publish(mirror):
    tools = {"/usr/sbin/mount.lustre": MOUNT_HELPER % LUSTRE_CHECKS, "/usr/sbin/lctl": LCTL}
    modules = Package(
        f"lustre-client-modules-{KERNEL}", "2.17.0-1", files={f"/usr/lib/modules/{KERNEL}/lustre.ko": "\n"}
    )
    mirror.signer.publish_flat(
        mirror.root / "lustre", [Package("lustre-client-utils", "2.17.0-1", files=tools), modules]
    )
    agent = {
        "/usr/bin/weka": "#!/bin/sh\n",
        "/usr/sbin/mount.wekafs": MOUNT_HELPER % WEKA_CHECKS,
        "/etc/wekaio/service.conf": "[os]\nisolate_cpusets = true\n",
        **unit("weka-agent", "cp /etc/wekaio/service.conf /run/weka-agent.conf"),
    }
    installer = "".join(f"install -D -m 755 /dev/stdin {path} <<'END'\n{text}END\n" for path, text in agent.items())
    write_tree(mirror.root, {"dist/v1/install": f"#!/bin/sh\n{installer}systemctl enable --now weka-agent\n"})
    mirror.push()
