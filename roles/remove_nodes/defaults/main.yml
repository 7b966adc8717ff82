---
remove_nodes_names: []
remove_nodes_timeout: 86400
