---
logs_enabled: true
logs_keep_days: 30
logs_elasticsearch_url:
logs_elasticsearch_index: railyard
logs_elasticsearch_user:
logs_elasticsearch_password:
