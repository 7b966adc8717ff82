---
# Set TOGETHER_API_KEY. Put your public SSH key in your Together account before the cluster is made.
plugin: railyard.gpu.together
cluster: training
# Required: your login name at Together.
user: ""
