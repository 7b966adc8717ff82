#!/bin/sh
# Written by Railyard. Builds all_reduce_perf for this node's GPUs, behind any job in the queue for the CPUs.
set -eu
archive=$1 home=$2 cuda=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -xzf "$archive" -C "$work" --strip-components=1
nice -n 19 make -C "$work/src" -j4 BUILDDIR="$work/build" CUDA_HOME="$cuda" NVCC_GENCODE=-arch=native \
    MPI=1 MPI_HOME="/usr/lib/$(uname -m)-linux-gnu/openmpi" "$work/build/all_reduce_perf"
install -D "$work/build/all_reduce_perf" "$home/all_reduce_perf"
ln -sf "$home/all_reduce_perf" /usr/local/bin/
