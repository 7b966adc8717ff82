#!/bin/sh
# Written by Railyard. Waits for the device files that gres.conf names, until systemd's timeout.
for device in "$@"; do
    until [ -c "$device" ]; do
        echo "Waiting for $device"
        # After a boot, the first user of the driver creates them.
        timeout 60 nvidia-smi -L >/dev/null 2>&1
        [ -c "$device" ] || sleep 2
    done
done
