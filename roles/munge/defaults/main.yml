---
munge_key:
