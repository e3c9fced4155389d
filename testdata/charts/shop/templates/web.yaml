{{- if .Values.web.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "shop.fullname" . }}-web
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "shop.fullname" . }}-web
spec:
  template:
    spec:
      serviceAccountName: {{ include "shop.fullname" . }}-web
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "shop.fullname" . }}-web
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - watch
  {{- if .Values.web.debug }}
  - apiGroups:
      - ""
    resources:
      - pods/log
    verbs:
      - get
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "shop.fullname" . }}-web
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "shop.fullname" . }}-web
subjects:
  - kind: ServiceAccount
    name: {{ include "shop.fullname" . }}-web
    namespace: {{ .Release.Namespace }}
{{- end }}
