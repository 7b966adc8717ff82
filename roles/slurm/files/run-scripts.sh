#!/bin/sh
# Written by Railyard. Runs its own scripts, then the operator's, of the kind that this file is named for.
# Slurm gives a prolog no PATH.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
for script in "$0.d"/* /etc/railyard/scripts/"${0##*/}"/*; do
    [ -e "$script" ] || continue
    "$script" || {
        status=$?
        logger -t railyard "$script failed for job $SLURM_JOB_ID with status $status"
        exit "$status"
    }
done
