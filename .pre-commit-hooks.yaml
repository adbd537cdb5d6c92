- id: sayso-lint
  name: sayso lint
  description: Find permission rules that are broken, dead or too broad.
  entry: sayso lint
  language: python
  files: '(^|/)\.claude/settings(\.local)?\.json$'
- id: sayso-test
  name: sayso test
  description: Check the shared policy against .claude/policy.test.
  entry: sayso test --shared
  language: python
  files: '^\.claude/(settings\.json|policy\.test)$'
  pass_filenames: false
