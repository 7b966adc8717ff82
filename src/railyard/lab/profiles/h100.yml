---
# An HGX H100 server: each GPU shares a PCIe switch with one InfiniBand adapter.
cpu:
  sockets: 2
  cores_per_socket: 48
  threads_per_core: 1
gpus:
  count: 8
  device_id: "2330"
  name: NVIDIA H100 80GB HBM3
  memory_mib: 81559
  min_watts: 200
  max_watts: 700
  driver_version: 580.178.04
adapters:
  count: 8
  device_id: "1021"
  rate: 400 Gb/sec (4X NDR)
nvswitches:
  count: 4
  device_id: "22a3"
