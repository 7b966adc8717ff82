---
restore_archive:
restore_identity:
restore_overwrite: false
restore_queue: auto
restore_history: auto
