namespace: kiln-system
namePrefix: kiln-
resources:
- role.yaml
- role_binding.yaml
