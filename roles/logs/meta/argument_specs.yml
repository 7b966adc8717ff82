---
argument_specs:
  main:
    short_description: Every host's log goes to /var/log/cluster on the monitoring host.
    options:
      logs_enabled:
        type: bool
        description: Set that up.
      logs_keep_days:
        type: int
        description: How long they are kept there.
      logs_elasticsearch_url:
        type: str
        description: That host also sends them here.
      logs_elasticsearch_index:
        type: str
        description: The index.
      logs_elasticsearch_user:
        type: str
        description: The user there.
      logs_elasticsearch_password:
        type: str
        no_log: true
        description: That user's password.
