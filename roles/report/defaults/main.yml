---
report_start:
report_end:
report_checkpoint_minutes: 60
report_dir: reports
