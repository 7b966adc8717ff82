---
support_bug_report: true
support_dir: reports
