package controller

// +kubebuilder:rbac:groups=kiln.example.com,resources=ovens,verbs=get;list;watch;update
// +kubebuilder:rbac:groups=kiln.example.com,resources=ovens/status,verbs=get;update;patch
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch
// +kubebuilder:rbac:groups=monitoring.coreos.com,resources=podmonitors,verbs=get;create

// Reconcile fires an oven.
func Reconcile() {}
