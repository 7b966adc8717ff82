---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Collect every host's log on the monitoring host
    description: >-
      Forwards each host's log with rsyslog to /var/log/cluster on the first host of the group monitoring, which can
      pass it on to Elasticsearch.
    options:
      logs_enabled:
        type: bool
        default: true
        description: >-
          Whether to forward this host's log to the monitoring host. On the monitoring host, it also decides whether
          logs are received.
      logs_keep_days:
        type: int
        default: 30
        description: The number of days for which the monitoring host keeps the collected logs, from 1 to 3650.
      logs_elasticsearch_url:
        type: str
        description: >-
          The Elasticsearch server to which the monitoring host passes the logs on, such as
          https://search.example.com:9200. If unset, the logs stay on the monitoring host.
      logs_elasticsearch_index:
        type: str
        default: "railyard"
        description: The Elasticsearch index in which the logs are stored.
      logs_elasticsearch_user:
        type: str
        description: >-
          The user name with which the monitoring host logs in to Elasticsearch. If unset, it does not log in.
      logs_elasticsearch_password:
        type: str
        no_log: true
        description: The password of logs_elasticsearch_user. Keep it in Ansible Vault.
