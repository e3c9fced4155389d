monitoring:
  enabled: false
