"""What a module does under --check and --diff. A module extends exactly one of these."""

from __future__ import annotations


class ModuleDocFragment:
    # railyard.gpu.check_mode: it changes things, and passes their old and new text to Changes.
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Says what it would change, without changing it.
    support: full
  diff_mode:
    description: Shows each change, except the content of secrets.
    support: full
"""

    # railyard.gpu.check_mode.no_diff: it changes things, and only names them.
    NO_DIFF = r"""
options: {}
attributes:
  check_mode:
    description: Says what it would change, without changing it.
    support: full
  diff_mode:
    description: Shows the text before and after a change.
    support: none
"""

    # railyard.gpu.check_mode.read_only: it never changes anything.
    READ_ONLY = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode.
    details: It only reads, so it does the same with and without check mode.
    support: full
  diff_mode:
    description: Shows the text before and after a change.
    details: It changes nothing, so there is nothing to show.
    support: N/A
"""

    # railyard.gpu.check_mode.not_run: its work cannot be predicted, as with a test or a job.
    NOT_RUN = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode.
    details: In check mode it does not do its work, and cannot say what the outcome would be.
    support: partial
  diff_mode:
    description: Shows the text before and after a change.
    support: none
"""
