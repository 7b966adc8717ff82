---
railyard_cluster_name: training

provision_gcp:
  project: your-project
  zone: us-east4-b
  node_sets:
    - {count: 2, reservation: your-reservation, maintenance_interval: PERIODIC}
  filestore_gb: 10240
  # ssh_keys: ["ubuntu:{{ lookup('ansible.builtin.file', '~/.ssh/id_ed25519.pub') }}"]
  # toolkit_vars: "{{ lookup('ansible.builtin.file', 'a3mega-slurm-deployment.yaml') | from_yaml }}"

# provision prints the source.
# storage_mounts: [{path: /shared, type: nfs, source: "192.0.2.2:/shared"}]

tcpxo_enabled: true
# Jobs own their nodes, because a node has one receive-datapath manager. Starting it takes time.
slurm_partitions: [{name: gpu, options: {OverSubscribe: EXCLUSIVE}}]
slurm_conf: {BatchStartTimeout: 600, PrologEpilogTimeout: 600}
