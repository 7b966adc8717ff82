---
verify_job: true
verify_timeout: 120
