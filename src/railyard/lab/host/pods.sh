#!/bin/sh
# Lets a lab host run pods. It runs at each boot, before containerd, and changes nothing outside the host.
set -eu
own=/run/railyard-lab
mkdir -p $own

mount --make-rshared /
# The host's root is an overlay, on which containerd cannot put another.
for name in containerd kubelet etcd; do
    mkdir -p /var/lib/lab-volume/$name /var/lib/$name
    mount --bind /var/lib/lab-volume/$name /var/lib/$name
done

# The network's settings are this host's own. The rest of /proc/sys is the machine's, and stays read-only.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net
# The kubelet insists on these values, so it is shown plain files that hold them.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    path=${setting%=*}
    echo "${setting#*=}" >"$own/${path##*/}"
    mount --bind "$own/${path##*/}" "/proc/sys/$path"
done
[ -e /dev/kmsg ] || : >/dev/kmsg

# A server's default route would lead to the services' addresses. Nothing answers on port 53 of the host itself.
ip route replace 10.96.0.0/12 dev eth0
echo "nameserver 127.0.0.1" >$own/resolv.conf
