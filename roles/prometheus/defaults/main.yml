---
prometheus_retention: 30d
prometheus_scrape_seconds: 15
prometheus_rules: []
prometheus_admin_uids: []
prometheus_pagerduty_key:
prometheus_pagerduty_url: https://events.pagerduty.com/v2/enqueue
prometheus_slack_url:
prometheus_webhook_url:
