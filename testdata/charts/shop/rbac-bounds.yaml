# Who may do what, where, and under which values. rbacbot holds what is rendered here to this file.
# read = get, list, watch; write = create, update, patch, delete. An entry may say "why".
apiVersion: rbacbot/v1
accounts:
  controller:
    cluster:
      - when: .Values.rbac.create
        grants:
          - {can: create, resources: [events], why: reports failed orders}
          - {can: [read, update], resources: [carts.shop.example.com, orders.shop.example.com]}
          - {fromValues: [rbac.extraRules]}
          - {can: [create, delete], resources: [jobs.batch], when: .Values.backups.enabled}
    ownNamespace:
      - when: and .Values.rbac.create .Values.controller.leaderElection
        grants:
          - {can: [get, update], resources: [leases.coordination.k8s.io], names: [<computed>]}
  web: # faces the internet
    ownNamespace:
      - when: .Values.web.enabled
        grants:
          - {can: read, resources: [configmaps]}
          - {can: get, resources: [pods/log], when: .Values.web.debug}
users:
  view:
    - {can: read, resources: [orders.shop.example.com]}
noUserAccess:
  carts.shop.example.com: only the controller and the shop's API use them
