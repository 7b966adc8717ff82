---
restore_archive:
restore_overwrite: false
