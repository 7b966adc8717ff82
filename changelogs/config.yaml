---
title: Railyard
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
changelog_sort: version
notesdir: fragments
keep_fragments: false
ignore_other_fragment_extensions: true
mention_ancestor: false
prelude_section_name: release_summary
prelude_section_title: Release Summary
trivial_section_name: trivial
sanitize_changelog: true
use_fqcn: true
output:
  - {file: CHANGELOG.rst, format: rst}
sections:
  - [security_fixes, Security Fixes]
  - [major_changes, Major Changes]
  - [minor_changes, Minor Changes]
  - [breaking_changes, Breaking Changes / Porting Guide]
  - [deprecated_features, Deprecated Features]
  - [removed_features, Removed Features (previously deprecated)]
  - [bugfixes, Bugfixes]
  - [known_issues, Known Issues]
