---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Gather a node's evidence for its vendor, as one archive and a summary for a ticket.
    options:
      support_bug_report:
        type: bool
        default: true
        description: Also run nvidia-bug-report.sh, which takes minutes. It is left out while the node has a job.
      support_dir:
        type: str
        default: "reports"
        description: >-
          The directory on the control machine in which the archive and the summary are saved. A relative path starts
          at the working directory.
