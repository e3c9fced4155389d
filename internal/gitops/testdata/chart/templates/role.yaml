apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}
rules:
  - apiGroups: [""]
    resources: [{{ required "rbac.scope is needed" .Values.rbac.scope | quote }}]
    verbs: [{{ if .Values.rbac.admin }}delete{{ else }}get{{ end }}]
  {{- with .Values.rules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
