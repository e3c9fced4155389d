rbac:
  scope: pods
  admin: false
rules: []
