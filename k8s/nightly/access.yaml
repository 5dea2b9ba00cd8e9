# What `osu-lab k8s run` needs to submit an MPIJob, follow it and remove it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: osu-nightly
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: osu-nightly
rules:
  - apiGroups: [kubeflow.org]
    resources: [mpijobs]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/log, events]
    verbs: [get, list]
  # To bring back the record and any profile.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: osu-nightly
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: osu-nightly}
subjects:
  - {kind: ServiceAccount, name: osu-nightly}
