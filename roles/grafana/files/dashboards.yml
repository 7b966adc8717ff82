---
apiVersion: 1
providers:
  - {name: Railyard, folder: Railyard, type: file, options: {path: /etc/grafana/railyard}}
