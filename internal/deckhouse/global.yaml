# A stand-in for .Values.global. Its real schema lives in the platform's repository.
type: object
default:
  # Read only by templates that hold no RBAC, which are rendered when in doubt.
  clusterConfiguration: {clusterDomain: cluster.local, clusterType: Static}
  internal: {modules: {kubeRBACProxyCA: {cert: example, key: example}}}
  modules:
    https: {mode: CertManager, certManager: {clusterIssuerName: example}}
    placement: {}
    publicDomainTemplate: "%s.example.com"
  modulesImages:
    digests: {}
    registry: {base: images.example.com/example, dockercfg: e30=}
properties:
  deckhouseEdition:
    type: string
    default: EE
    enum: [CE, BE, SE, SE-plus, EE, FE, CSE, Unknown]
  deckhouseVersion:
    type: string
    default: dev
    x-examples: [v1.78.0]
  enabledModules:
    type: array
    default: [cert-manager, operator-prometheus, prometheus, vertical-pod-autoscaler]
  discovery:
    type: object
    default:
      apiVersions: []
      d8SpecificNodeCountByRole: {}
      kubernetesVersion: 1.34.0
