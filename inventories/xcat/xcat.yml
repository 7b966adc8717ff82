---
# Runs lsdef. xCAT's groups slurm_controller, gpu_nodes and so on are Railyard's.
plugin: railyard.gpu.xcat
# file: saved.stanza
# placement: [rack]
# groups:
#   gpu_nodes: "'h100' in xcat_groups"
