---
# For promtool: series with one sample a minute, judged after 40 minutes.
HardwareFault:
  fires:
    railyard_health_finding{level="fail"}: "1x45"
  quiet:
    railyard_health_finding{level="warn"}: "1x45"
    railyard_health_finding{level="fail", node="repaired"}: "1x45"
    railyard_health_finding{level="fail", node="just-failed"}: "_x40 1"
    railyard_repair_step{node="repaired"}: "1x45"
    railyard_repair_checked_timestamp_seconds: "0+60x45"
RepairNeedsPerson:
  fires:
    railyard_repair_call{subject="gpu01"}: "1x45"
  quiet:
    railyard_repair_step{node="gpu01"}: "1x45"
RepairSilent:
  fires:
    railyard_repair_checked_timestamp_seconds: "600x45"
  quiet:
    railyard_repair_checked_timestamp_seconds: "0+60x45"
SharedFault:
  fires:
    railyard_health_finding{level="shared", node="a"}: "1x45"
    railyard_health_finding{level="shared", node="b"}: "1x45"
  quiet:
    railyard_health_finding{level="fail"}: "1x45"
HealthFinding:
  fires:
    railyard_health_finding{level="unknown"}: "1x45"
  quiet:
    railyard_health_finding{level="unknown"}: "_x40 1"
HealthAgentSilent:
  fires:
    railyard_health_checked_timestamp_seconds: "60x45"
  quiet:
    railyard_health_checked_timestamp_seconds: "0+60x45"
NodeDrained:
  fires:
    slurm_node_state{state="drained"}: "1x45"
  quiet:
    slurm_node_state{state="drained"}: "_x35 1x9"
NodeSilent:
  fires:
    slurm_node_state{state="silent"}: "1x45"
  quiet:
    slurm_node_state{state="busy"}: "1x45"
ExporterSilent:
  fires:
    up: "0x45"
  quiet:
    up: "1x37 0x7"
SlurmSilent:
  fires:
    slurm_up: "1x45"
    slurm_checked_timestamp_seconds: "60x45"
  quiet:
    slurm_up: "1x45"
    slurm_checked_timestamp_seconds: "0+60x45"
AllocatedGpusIdle:
  fires:
    DCGM_FI_DEV_GPU_UTIL{hpc_job="7"}: "1x45"
  quiet:
    DCGM_FI_DEV_GPU_UTIL{hpc_job="7"}: "0x20 90 0x23"
    DCGM_FI_DEV_GPU_UTIL{gpu="1"}: "0x45"
GpuHot:
  fires:
    DCGM_FI_DEV_GPU_TEMP: "88x45"
  quiet:
    DCGM_FI_DEV_GPU_TEMP: "80x45"
FabricErrorsRising:
  fires:
    railyard_port_errors_total: "0+5x45"
  quiet:
    railyard_port_errors_total: "9000x45"
NetworkErrorsRising:
  fires:
    node_network_receive_errs_total: "0+50x45"
    node_network_transmit_errs_total: "0x45"
  quiet:
    node_network_receive_errs_total: "9000x45"
    node_network_transmit_errs_total: "0x45"
StorageFilling:
  fires:
    node_filesystem_avail_bytes: "5x45"
    node_filesystem_size_bytes: "100x45"
    node_filesystem_readonly: "0x45"
  quiet:
    node_filesystem_avail_bytes: "5x45"
    node_filesystem_size_bytes: "100x45"
    node_filesystem_readonly: "1x45"
StorageSlow:
  fires:
    railyard_mount_answer_seconds: "4x45"
  quiet:
    railyard_mount_answer_seconds: "0.1x45"
BackupOverdue:
  fires:
    railyard_backup_overdue_timestamp_seconds: "0x20 60x24"
  quiet:
    railyard_backup_overdue_timestamp_seconds: "0x5 90000x39"
AcceptanceFailed:
  fires:
    railyard_accept_failed: "1x45"
  quiet:
    railyard_accept_failed: "0x45"
KubernetesSilent:
  fires:
    kubernetes_up: "1x20 0x24"
  quiet:
    kubernetes_up: "1x37 0x7"
KubernetesCertificateExpires:
  fires:
    kubernetes_certificate_expiry_timestamp_seconds: "2500000x45"
  quiet:
    kubernetes_certificate_expiry_timestamp_seconds: "2700000x45"
