apiVersion: batch/v1
kind: CronJob
metadata:
  name: osu-nightly
spec:
  schedule: "30 2 * * *"
  concurrencyPolicy: Forbid
  # A check that missed its night must not start in the working day.
  startingDeadlineSeconds: 3600
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec:
      # A second attempt would hide that the first one failed.
      backoffLimit: 0
      # With Forbid, a Job that is stuck or queued for good would block every later night.
      activeDeadlineSeconds: 14400
      template:
        spec:
          serviceAccountName: osu-nightly
          restartPolicy: Never
          # Time to remove the benchmark's pods.
          terminationGracePeriodSeconds: 90
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: check
              image: localhost/osu-rs:lab
              args: [sh, /etc/osu-nightly/check.sh]
              envFrom:
                - configMapRef: {name: osu-nightly-settings}
              terminationMessagePolicy: FallbackToLogsOnError
              resources:
                requests: {cpu: 50m, memory: 128Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: files, mountPath: /etc/osu-nightly}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - name: files
              configMap: {name: osu-nightly}
            - name: tmp
              emptyDir: {}
