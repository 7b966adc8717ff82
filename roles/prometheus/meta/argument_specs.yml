---
argument_specs:
  main:
    short_description: Prometheus and Alertmanager. Both listen on loopback alone.
    options:
      prometheus_retention:
        type: str
        description: How long metrics are kept.
      prometheus_scrape_seconds:
        type: int
        description: Seconds between samples.
      prometheus_rules:
        type: list
        elements: dict
        no_log: true
        description: Rules of your own, in Prometheus's form. Mark text with templates as !unsafe.
      prometheus_admin_uids:
        type: list
        elements: int
        description: Who else may use Alertmanager. Root, the admins of users_list and the user that Ansible connects as may.
      prometheus_pagerduty_key:
        type: str
        no_log: true
        description: The integration key of a service on the Events API v2. It gets critical alerts.
      prometheus_pagerduty_url:
        type: str
        description: Where those go.
      prometheus_slack_url:
        type: str
        no_log: true
        description: An incoming webhook of Slack. It gets all alerts.
      prometheus_webhook_url:
        type: str
        no_log: true
        description: Any receiver of Alertmanager's webhooks. It gets all alerts.
