# pre-commit builds with `go install ./...`, which names the program after its folder, cmd/bot.
- id: rbacbot-lint
  name: rbacbot lint
  description: Check the RBAC of the repository's charts and modules.
  entry: bot lint
  language: golang
  files: '(\.(ya?ml|json|tpl|tgz)|(^|/)\.(namespace|helmignore))$'
  pass_filenames: false
