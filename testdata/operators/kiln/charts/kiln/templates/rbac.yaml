apiVersion: v1
kind: ServiceAccount
metadata:
  name: kiln
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kiln
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [kiln.example.com]
    resources: [ovens]
    verbs: [get, list, watch, update]
  - apiGroups: [kiln.example.com]
    resources: [ovens/status]
    verbs: [get, update, patch]
  {{- if .Values.monitoring.enabled }}
  - apiGroups: [monitoring.coreos.com]
    resources: [podmonitors]
    verbs: [get, create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kiln
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kiln
subjects:
  - kind: ServiceAccount
    name: kiln
    namespace: {{ .Release.Namespace }}
