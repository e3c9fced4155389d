manifests:
	controller-gen rbac:roleName=manager-role crd paths="./..."
