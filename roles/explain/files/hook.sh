#!/bin/sh
# Written by Railyard. Tells the recorder that a job begins or ends. It never fails, since that would drain the node.
folder=${0%.d/*}
line="${folder##*/} $SLURM_JOB_ID ${SLURM_JOB_START_TIME:-unknown} $SLURM_JOB_GPUS"
{ echo "$line" >"/run/railyard-recorder/$SLURM_JOB_ID-$$.hook"; } 2>/dev/null
exit 0
