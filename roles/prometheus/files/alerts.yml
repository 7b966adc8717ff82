---
# Written by Railyard. site.yml undoes changes made here.
groups:
  - name: railyard
    rules:
      - alert: HardwareFault
        expr: railyard_health_finding{level="fail"}
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.node }}: {{ $labels.text }}"}

      - alert: SharedFault
        expr: count by (check) (railyard_health_finding{level="shared"})
        labels: {severity: critical}
        annotations: {summary: "The check {{ $labels.check }} fails on {{ $value }} nodes, which are not drained for it"}

      - alert: HealthFinding
        expr: railyard_health_finding{level=~"warn|unknown"}
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.node }}: {{ $labels.text }}"}

      - alert: HealthAgentSilent
        expr: time() - railyard_health_checked_timestamp_seconds > 900
        labels: {severity: warning}
        annotations: {summary: "The health agent of {{ $labels.node }} has stopped checking"}

      - alert: NodeDrained
        expr: slurm_node_state{state="drained"}
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.node }} is drained: {{ $labels.reason }}"}

      - alert: NodeSilent
        expr: slurm_node_state{state="silent"}
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.node }} does not answer Slurm"}

      - alert: ExporterSilent
        expr: up == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.job }} exporter of {{ $labels.node }} does not answer"}

      - alert: SlurmSilent
        expr: absent(slurm_up == 1 and time() - slurm_checked_timestamp_seconds < 300)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "slurmctld does not answer, or its host does not"}

      - alert: AllocatedGpusIdle
        expr: count by (hpc_job) (DCGM_FI_DEV_GPU_UTIL{hpc_job!=""} < 5)
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Job {{ $labels.hpc_job }} holds {{ $value }} GPUs that sit idle"}

      - alert: GpuHot
        expr: max by (node, gpu) (DCGM_FI_DEV_GPU_TEMP) > 85
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "GPU {{ $labels.gpu }} of {{ $labels.node }} is at {{ $value }} C"}

      - alert: FabricErrorsRising
        expr: increase(railyard_port_errors_total[10m]) > 10
        labels: {severity: warning}
        annotations: {summary: "Port {{ $labels.port }} of {{ $labels.node }} counts errors"}

      - alert: NetworkErrorsRising
        expr: increase(node_network_receive_errs_total[10m]) + increase(node_network_transmit_errs_total[10m]) > 100
        labels: {severity: warning}
        annotations: {summary: "Interface {{ $labels.device }} of {{ $labels.node }} counts errors"}

      - alert: StorageFilling
        expr: count by (mountpoint) (node_filesystem_avail_bytes / node_filesystem_size_bytes < 0.1 and node_filesystem_readonly == 0)
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.mountpoint }} is over 90% full on {{ $value }} hosts"}

      - alert: StorageSlow
        expr: count by (path) (railyard_mount_answer_seconds > 2)
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.path }} takes seconds to answer on {{ $value }} nodes"}

      # The time is 0 until a backup has succeeded.
      - alert: BackupOverdue
        expr: railyard_backup_overdue_timestamp_seconds < time()
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The scheduled backup is overdue or has never succeeded: see journalctl -u railyard-backup"}

      - alert: AcceptanceFailed
        expr: railyard_accept_failed == 1
        labels: {severity: warning}
        annotations: {summary: "The last acceptance test failed"}
