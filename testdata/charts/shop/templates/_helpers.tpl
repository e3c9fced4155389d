{{- define "shop.fullname" -}}
{{ .Values.fullnameOverride | default (printf "%s-shop" .Release.Name) }}
{{- end }}

{{- define "shop.controllerAccount" -}}
{{ .Values.controller.serviceAccount | default (printf "%s-manager" (include "shop.fullname" .)) }}
{{- end }}

{{- define "shop.backupRules" -}}
{{- $backups := .Values.backups }}
{{- if $backups.enabled }}
- apiGroups: [batch]
  resources: [jobs]
  verbs: [create, delete]
{{- end }}
{{- end }}
