#!/bin/sh
# Written by Railyard. Runs the operator's scripts of the kind that this file is named for.
# Slurm gives a prolog no PATH.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
for script in /etc/railyard/scripts/"${0##*/}"/*; do
    [ -e "$script" ] || continue
    "$script" || {
        status=$?
        logger -t railyard "$script failed for job $SLURM_JOB_ID with status $status"
        exit "$status"
    }
done
