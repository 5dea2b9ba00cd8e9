{{- if .Values.createScc }}
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: osu-rs
allowHostNetwork: {{ .Values.hostNetwork }}
allowHostPorts: {{ .Values.hostNetwork }}
allowHostIPC: {{ eq .Values.placement "host-ipc" }}
allowHostPID: {{ eq .Values.placement "host-ipc" }}
allowHostDirVolumePlugin: false
allowPrivilegedContainer: false
allowPrivilegeEscalation: false
allowedCapabilities: []
defaultAddCapabilities: []
requiredDropCapabilities: [ALL]
priority: 0
readOnlyRootFilesystem: true
runAsUser: {type: MustRunAsRange}
seLinuxContext: {type: MustRunAs}
fsGroup: {type: MustRunAs}
supplementalGroups: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: [configMap, downwardAPI, emptyDir, projected, secret]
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
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [osu-rs]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: osu-rs
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: osu-rs}
subjects:
  - {kind: ServiceAccount, name: osu-rs}
{{- end }}
