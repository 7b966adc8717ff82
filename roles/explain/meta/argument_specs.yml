---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: The commands railyard-job and railyard-usage, and the records of what each job's nodes saw.
    options:
      explain_enabled:
        type: bool
        default: true
        description: >-
          Install both commands on the login nodes and controllers, and record each job's GPU use and faults. When
          false, the commands go and the recording stops. What was recorded stays.
      explain_port:
        type: int
        default: 6821
        description: The TCP port on the first controller to which the nodes send their records.
