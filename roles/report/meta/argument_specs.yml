---
# `make docs` copies each variable's default here from defaults/main.yml. Change it there.
# The entry is not called main, or Ansible would check it by itself and refuse a variable that is left empty.
argument_specs:
  variables:
    short_description: Write a page on where a period's GPU time went, and what faults cost.
    description: It needs only Slurm's accounting, so it also works on a cluster that Railyard did not build.
    options:
      report_start:
        type: raw
        description: >-
          When the period starts, as a date such as 2026-03-01, a time such as 2026-03-01T08:00, or an age such as 7d.
          If unset, it starts 30 days before its end.
      report_end:
        type: raw
        description: The first moment that no longer belongs to the period, in the same forms. If unset, it is now.
      report_checkpoint_minutes:
        type: int
        default: 60
        description: How often jobs are assumed to save their work. The estimate of the time lost to faults rests on it.
      report_dir:
        type: str
        default: "reports"
        description: >-
          The directory on the control machine in which the page and its JSON are saved. A relative path starts at the
          working directory.
