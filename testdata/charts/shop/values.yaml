fullnameOverride: ""
rbac:
  create: true
  extraRules: []
controller:
  serviceAccount: ""
  leaderElection: true
backups:
  enabled: false
web:
  enabled: true
  debug: false
