#!/usr/bin/env bash
# Distributed training that survives the loss of a node. Copy this folder to shared storage, and there:
#   sbatch train.sbatch [OPTIONS OF train.py]                               with the nodes' own PyTorch
#   IMAGE=/shared/containers/pytorch.sqsh sbatch train.sbatch [OPTIONS]     in a container
#SBATCH --job-name=train
#SBATCH --nodes=2
#SBATCH --gpus-per-node=8
# One task on each node. torchrun starts one process for each GPU.
#SBATCH --ntasks-per-node=1
#SBATCH --output=%x-%j.out
# When a node dies, Slurm runs this script again, under the same job id.
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

restarts=${SLURM_RESTART_COUNT:-0}
# This script runs on the first node alone, so every node gets that node's name. The port keeps jobs apart.
first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
rendezvous=(--rdzv-endpoint="$first_node:$((20000 + SLURM_JOB_ID % 10000))")
if [ "${RENDEZVOUS:-}" = file ]; then
    # For a PyTorch built without libuv, such as Debian's, whose torchrun cannot open that port.
    export USE_LIBUV=0 TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1
    rendezvous=(--rdzv-conf=store_type=file --rdzv-endpoint="$PWD/.rendezvous-$SLURM_JOB_ID-$restarts")
fi
container=()
if [ -n "${IMAGE:-}" ]; then
    container=(--container-image="$IMAGE" --container-mounts="$PWD:$PWD${MOUNTS:+,$MOUNTS}" --container-workdir="$PWD")
fi
with_network=()
if [ "$SLURM_JOB_NUM_NODES" -gt 1 ] && [ -e /etc/railyard/tcpxo.sh ]; then
    # Google's A3 Mega. The settings are read inside the container, where they add to the image's library path.
    with_network=(bash -c '. /etc/railyard/tcpxo.sh; exec "$@"' tcpxo)
fi
echo "Attempt $((restarts + 1)) on $SLURM_JOB_NODELIST"

srun --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_ON_NODE" "${container[@]}" "${with_network[@]}" \
    torchrun --nnodes="$SLURM_JOB_NUM_NODES" --nproc-per-node="${SLURM_GPUS_ON_NODE:-1}" \
    --rdzv-backend=c10d --rdzv-id="$SLURM_JOB_ID" "${rendezvous[@]}" \
    train.py --checkpoints="checkpoints-$SLURM_JOB_ID" "$@"
status=$?

# 2 is srun's status for a missing program, and torchrun's for a wrong option. Another attempt would end the same way.
if [ "$status" -eq 2 ] || [ "$status" -eq 127 ]; then
    echo "torchrun did not start. If it is missing, set IMAGE to a PyTorch image, or submit from an environment that has it:" >&2
    echo "  python3 -m venv ~/venv && . ~/venv/bin/activate && pip install torch" >&2
    exit "$status"
fi
# Slurm requeues a preempted job itself. If this script did, Slurm would run it once more after its last step.
if scontrol show job "$SLURM_JOB_ID" | grep -q ' PreemptTime=[0-9]'; then
    exit "$status"
fi
# Slurm does not requeue a job whose process died on a healthy node. The limit keeps a bug from looping for ever.
if [ "$status" -ne 0 ] && [ "$restarts" -lt "${MAX_RESTARTS:-5}" ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
