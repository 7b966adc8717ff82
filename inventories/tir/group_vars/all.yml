---
railyard_cluster_name: training

# Experimental. Take the ids from TIR's console.
provision_tir:
  nodes: 2
  image_version_id:
  sku_id:
  sku_item_price_id:
  ssh_key_ids: []
  # It must let your SSH connections in.
  security_group_id:
