---
- name: The exporters
  ansible.builtin.import_role: {name: railyard.gpu.exporters, tasks_from: apply, public: false}

- name: Prometheus and Alertmanager
  ansible.builtin.import_role: {name: railyard.gpu.prometheus, tasks_from: apply, public: false}

- name: Grafana
  ansible.builtin.import_role: {name: railyard.gpu.grafana, tasks_from: apply, public: false}

- name: Logs
  ansible.builtin.import_role: {name: railyard.gpu.logs, tasks_from: apply, public: false}
