---
# Written by Railyard. site.yml undoes changes made here.
groups:
  - name: railyard
    rules:
      # Where the repair service runs, it gets a minute to take the node over, and then calls by itself if need be.
      - alert: HardwareFault
        expr: >-
          (railyard_health_finding{level="fail"} unless on () railyard_repair_checked_timestamp_seconds)
          or (railyard_health_finding{level="fail"} and railyard_health_finding{level="fail"} offset 1m
          unless on (node) railyard_repair_step)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }}: {{ $labels.text }}"
          runbook: docs/alerts.md#hardwarefault

      - alert: SharedFault
        expr: count by (check) (railyard_health_finding{level="shared"})
        labels: {severity: critical}
        annotations:
          summary: "The check {{ $labels.check }} fails on {{ $value }} nodes, which are not drained for it"
          runbook: docs/alerts.md#sharedfault

      - alert: RepairNeedsPerson
        expr: railyard_repair_call
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.text }}"
          runbook: docs/alerts.md#repairneedsperson

      - alert: RepairSilent
        expr: time() - railyard_repair_checked_timestamp_seconds > 300
        labels: {severity: critical}
        annotations:
          summary: "The repair service has stopped, so jobs stay on broken nodes"
          runbook: docs/alerts.md#repairsilent

      - alert: HealthFinding
        expr: railyard_health_finding{level=~"warn|unknown"}
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }}: {{ $labels.text }}"
          runbook: docs/alerts.md#healthfinding

      - alert: HealthAgentSilent
        expr: time() - railyard_health_checked_timestamp_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: "The health agent of {{ $labels.node }} has stopped checking"
          runbook: docs/alerts.md#healthagentsilent

      - alert: NodeDrained
        expr: slurm_node_state{state="drained"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is drained: {{ $labels.reason }}"
          runbook: docs/alerts.md#nodedrained

      - alert: NodeSilent
        expr: slurm_node_state{state="silent"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} does not answer its scheduler"
          runbook: docs/alerts.md#nodesilent

      - alert: ExporterSilent
        expr: up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.job }} exporter of {{ $labels.node }} does not answer"
          runbook: docs/alerts.md#exportersilent

      - alert: SlurmSilent
        expr: absent(slurm_up == 1 and time() - slurm_checked_timestamp_seconds < 300) unless on () slurm_configured == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "slurmctld does not answer, or its host does not"
          runbook: docs/alerts.md#slurmsilent

      - alert: KubernetesSilent
        expr: kubernetes_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No API server of Kubernetes answers"
          runbook: docs/alerts.md#kubernetessilent

      - alert: KubernetesCertificateExpires
        expr: kubernetes_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "A certificate of Kubernetes on {{ $labels.node }} expires within 30 days"
          runbook: docs/alerts.md#kubernetescertificateexpires

      - alert: AllocatedGpusIdle
        expr: count by (hpc_job) (DCGM_FI_DEV_GPU_UTIL{hpc_job!=""} < 5)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.hpc_job }} holds {{ $value }} GPUs that sit idle"
          runbook: docs/alerts.md#allocatedgpusidle

      - alert: GpuHot
        expr: max by (node, gpu) (DCGM_FI_DEV_GPU_TEMP) > 85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.node }} is at {{ $value }} C"
          runbook: docs/alerts.md#gpuhot

      - alert: FabricErrorsRising
        expr: increase(railyard_port_errors_total[10m]) > 10
        labels: {severity: warning}
        annotations:
          summary: "Port {{ $labels.port }} of {{ $labels.node }} counts errors"
          runbook: docs/alerts.md#fabricerrorsrising

      - alert: NetworkErrorsRising
        expr: increase(node_network_receive_errs_total[10m]) + increase(node_network_transmit_errs_total[10m]) > 100
        labels: {severity: warning}
        annotations:
          summary: "Interface {{ $labels.device }} of {{ $labels.node }} counts errors"
          runbook: docs/alerts.md#networkerrorsrising

      - alert: StorageFilling
        expr: count by (mountpoint) (node_filesystem_avail_bytes / node_filesystem_size_bytes < 0.1 and node_filesystem_readonly == 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.mountpoint }} is over 90% full on {{ $value }} hosts"
          runbook: docs/alerts.md#storagefilling

      - alert: StorageSlow
        expr: count by (path) (railyard_mount_answer_seconds > 2)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.path }} takes seconds to answer on {{ $value }} nodes"
          runbook: docs/alerts.md#storageslow

      # The time is 0 until a backup has succeeded.
      - alert: BackupOverdue
        expr: railyard_backup_overdue_timestamp_seconds < time()
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The scheduled backup is overdue or has never succeeded: see journalctl -u railyard-backup"
          runbook: docs/alerts.md#backupoverdue

      - alert: AcceptanceFailed
        expr: railyard_accept_failed == 1
        labels: {severity: warning}
        annotations:
          summary: "The last acceptance test failed"
          runbook: docs/alerts.md#acceptancefailed
