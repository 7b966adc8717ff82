#!/bin/sh
# Written by Railyard. Runs its own scripts, then the operator's, of the kind that this file is named for.
# Slurm gives a prolog no PATH.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
kind=${0##*/}
trial=/var/lib/railyard-script-trials/$kind

run_all() {
    for script in "$1"/*; do
        [ -e "$script" ] || continue
        "$script" || {
            status=$?
            failure="$script failed for job $SLURM_JOB_ID with status $status"
            logger -t railyard "$failure"
            return "$status"
        }
    done
}

run_all "$0.d" || exit
if [ ! -d "$trial/previous" ]; then
    run_all "/etc/railyard/scripts/$kind"
elif run_all "/etc/railyard/scripts/$kind"; then
    rm -f "$trial/failure"
    # Root's test job proves too little: many scripts pass over it.
    [ "$SLURM_JOB_UID" = 0 ] || rm -rf "$trial/previous"
else
    # A typo in a new script must not drain every node. If the previous scripts fail too, the fault is the node's.
    run_all "$trial/previous" || exit
    echo "$failure" >"$trial/failure" || true
fi
