---
# What all scenarios share. Run them with `make scenarios SCENARIOS=name`, which names a lab of their own.
prerun: false
driver:
  name: default
  options: {managed: true}
platforms:
  - name: lab
ansible:
  env:
    ANSIBLE_CONFIG: ${MOLECULE_PROJECT_DIRECTORY}/ansible.cfg
  playbooks:
    create: ../common/create.yml
    converge: ../../site.yml
    destroy: ../common/destroy.yml
verifier:
  name: testinfra
  options: {v: true, durations: "5"}
scenario:
  test_sequence: [destroy, create, check, converge, idempotence, verify, destroy]
