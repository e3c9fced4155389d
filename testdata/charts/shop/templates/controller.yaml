apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "shop.controllerAccount" . }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "shop.fullname" . }}-controller
spec:
  template:
    spec:
      serviceAccountName: {{ include "shop.controllerAccount" . }}
