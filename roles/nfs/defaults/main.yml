---
nfs_exports: [{path: /home}]
