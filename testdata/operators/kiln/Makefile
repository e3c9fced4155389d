manifests:
	controller-gen rbac:roleName=manager-role paths="./..."
