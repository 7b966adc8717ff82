---
railyard_cluster_name: training

# Move the jobs off a broken GPU node, and mend, test and return the node. See docs/repair.md.
repair_enabled: true

# With OS Login, put your name there in place of ubuntu, and remove ssh_keys.
ansible_user: ubuntu

provision_gcp:
  project: your-project
  zone: us-east4-b
  node_sets:
    - {count: 2, reservation: your-reservation, maintenance_interval: PERIODIC}
  filestore_gb: 10240
  # A missing file is refused by provision. It is ignored here so that destroy can do without it.
  ssh_keys: ["{{ ansible_user }}:{{ lookup('ansible.builtin.file', '~/.ssh/id_ed25519.pub', errors='ignore') }}"]
  # Create nothing unless this user can log in, through IAP.
  login_user: "{{ ansible_user }}"
  check_iap: true
  # toolkit_vars: "{{ lookup('ansible.builtin.file', 'a3mega-slurm-deployment.yaml') | from_yaml }}"

# provision prints the Filestore's source. Put it here before you run site.
# storage_mounts: [{path: /shared, type: nfs, source: "192.0.2.2:/shared"}]

tcpxo_enabled: true
# Jobs own their nodes, because a node has one receive-datapath manager. Starting it takes time.
slurm_partitions: [{name: gpu, options: {OverSubscribe: EXCLUSIVE}}]
slurm_conf: {BatchStartTimeout: 600, PrologEpilogTimeout: 600}
