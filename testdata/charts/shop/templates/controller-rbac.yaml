{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "shop.fullname" . }}-controller
rules:
- apiGroups: [shop.example.com]
  resources: [orders, carts]
  verbs: [get, list, watch, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- include "shop.backupRules" . }}
{{- with .Values.rbac.extraRules }}
{{ toYaml . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "shop.fullname" . }}-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "shop.fullname" . }}-controller
subjects:
- kind: ServiceAccount
  name: {{ include "shop.controllerAccount" . }}
  namespace: {{ .Release.Namespace }}
{{- if .Values.controller.leaderElection }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "shop.fullname" . }}-leader
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "shop.fullname" . }}-lock]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "shop.fullname" . }}-leader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "shop.fullname" . }}-leader
subjects:
- kind: ServiceAccount
  name: {{ include "shop.controllerAccount" . }}
  namespace: {{ .Release.Namespace }}
{{- end }}
{{- end }}
