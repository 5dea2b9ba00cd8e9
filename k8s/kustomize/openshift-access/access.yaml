# Generated from k8s/chart: see docs/kubernetes.md.
allowHostDirVolumePlugin: false
allowHostIPC: false
allowHostNetwork: false
allowHostPID: false
allowHostPorts: false
allowPrivilegeEscalation: false
allowPrivilegedContainer: false
allowedCapabilities: []
apiVersion: security.openshift.io/v1
defaultAddCapabilities: []
fsGroup:
  type: MustRunAs
kind: SecurityContextConstraints
metadata:
  name: osu-rs
priority: 0
readOnlyRootFilesystem: true
requiredDropCapabilities:
- ALL
runAsUser:
  type: MustRunAsRange
seLinuxContext:
  type: MustRunAs
seccompProfiles:
- runtime/default
supplementalGroups:
  type: RunAsAny
volumes:
- configMap
- downwardAPI
- emptyDir
- projected
- secret
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: osu-rs
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: osu-rs
rules:
- apiGroups:
  - security.openshift.io
  resourceNames:
  - osu-rs
  resources:
  - securitycontextconstraints
  verbs:
  - use
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: osu-rs
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: osu-rs
subjects:
- kind: ServiceAccount
  name: osu-rs
