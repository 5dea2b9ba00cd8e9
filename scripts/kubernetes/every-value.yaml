# For check-manifests: the values that no overlay sets, with text that YAML could misread.
benchmark: allreduce
args: ["-i", 1000000, "-m", "1:8", "no", "y", "1e3", "0o7", "1_000", "12:30:45", "2026-01-02", "<<", "=", "", " a ", "a: b # c", "'\"\\", "é\n---\n", "$(HOME)", "{{ . }}", "<&>"]
format: csv
ranks: 6
ranksPerWorker: 3
image: registry.example.org:5000/osu-rs
imagePullPolicy: Always
imagePullSecrets: [registry]
mpirunArgs: [--mca, btl, "self,tcp"]
env: {UCX_NET_DEVICES: "mlx5_0:1", "on": "off"}
requests: {memory: 1Gi}
limits: {cpu: 3, memory: 2147483648}
gpus: 2
launcherResources: {limits: {cpu: "0.5"}}
nodeSelector: {example.org/pool: "true"}
tolerations: [{key: example.org/busy, effect: NoExecute, operator: Exists, tolerationSeconds: 3000000}]
annotations: {k8s.v1.cni.cncf.io/networks: fast}
workerAnnotations: {example.org/device: "1"}
labels: {team: "007"}
affinity:
  nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: Exists}]}}]}
  podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack, labelSelector: {matchLabels: {a: b}}}]}
schedulerName: other
serviceAccountName: osu-rs
volumes: [{name: data, emptyDir: {sizeLimit: 1Gi}}]
volumeMounts: [{name: data, mountPath: /data}]
keepRecord: true
fabric: rdma
interface: net1
sshPort: 2200
waitSeconds: 2000000
stallSeconds: 3000000
deadlineSeconds: 40000000
