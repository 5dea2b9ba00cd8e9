# A nightly check of the cluster: see docs/monitoring.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - access.yaml
  - cronjob.yaml
configMapGenerator:
  - name: osu-nightly
    files: [check.sh, job.yaml, limits.toml]
  - name: osu-nightly-settings
    literals:
      # The address of a Prometheus Pushgateway, such as http://pushgateway.monitoring:9091
      - PUSHGATEWAY=
      # More flags for `osu-lab k8s run`
      - RUN_FLAGS=
images:
  - name: localhost/osu-rs
    newName: localhost/osu-rs
