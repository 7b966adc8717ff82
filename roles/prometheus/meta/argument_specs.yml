---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Run Prometheus and Alertmanager
    description: >-
      Runs both on the first host of the group monitoring, where they listen only on loopback, and installs Railyard's
      alert rules.
    options:
      prometheus_retention:
        type: str
        default: "30d"
        description: >-
          How long Prometheus keeps metrics, as a number followed by h, d, w or y for hours, days, weeks or years.
      prometheus_scrape_seconds:
        type: int
        default: 15
        description: The time between two samples of each metric, in seconds, from 1 to 60.
      prometheus_rules:
        type: list
        elements: dict
        default: []
        no_log: true
        description: >-
          Your own alerting and recording rules, each written as in a Prometheus rules file. Mark any text that holds a
          Prometheus template with !unsafe, so that Ansible leaves it alone.
      prometheus_admin_uids:
        type: list
        elements: int
        default: []
        description: >-
          The numeric ids of extra users who may use Alertmanager. Root, the administrators in users_list and the user
          that Ansible connects as always may.
      prometheus_pagerduty_key:
        type: str
        no_log: true
        description: >-
          The integration key of a PagerDuty service (Events API v2) that receives the critical alerts. If unset,
          nothing is sent to PagerDuty.
      prometheus_pagerduty_url:
        type: str
        default: "https://events.pagerduty.com/v2/enqueue"
        description: >-
          The address of PagerDuty's Events API, to which critical alerts go when prometheus_pagerduty_key is set.
      prometheus_slack_url:
        type: str
        no_log: true
        description: >-
          The address of a Slack incoming webhook that receives all alerts. If unset, nothing is sent to Slack.
      prometheus_webhook_url:
        type: str
        no_log: true
        description: >-
          The address of any service that accepts Alertmanager's webhooks, which receives all alerts. If unset, no such
          webhook is called.
