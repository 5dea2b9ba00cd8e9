{{- /* What values.schema.json cannot say. The operator reports such faults only as Events. */ -}}
{{- define "osu.checks" }}
{{- $name := .Release.Name }}
{{- $letters := "abcdefghijklmnopqrstuvwxyz" }}
{{- $benchmark := .Values.benchmark }}
{{- if or (not $benchmark) (hasPrefix "-" $benchmark) (trimAll (print $letters "0123456789-_") $benchmark) }}
  {{- fail (printf "%q is not a benchmark's name: see `osu list`" $benchmark) }}
{{- end }}
{{- if or (not $name) (trimAll (print $letters "0123456789-") $name) (not (contains (trunc 1 $name) $letters)) (hasSuffix "-" $name) }}
  {{- fail (printf "the name %q must hold only a-z, 0-9 and -, start with a letter and not end in -" $name) }}
{{- end }}
{{- if gt (len (printf "%s-worker-%d" $name (sub .Values.ranks 1))) 63 }}
  {{- fail (printf "the name %q is too long: the workers' names must fit in 63 characters" $name) }}
{{- end }}
{{- with .Values }}
{{- if or (not .image) (contains " " .image) }}
  {{- fail (printf "%q is not an image's name" .image) }}
{{- end }}
{{- if and (ne .placement "same-pod") (mod .ranks .ranksPerWorker) }}
  {{- fail (printf "%d ranks do not divide into workers of %d ranks" (int .ranks) (int .ranksPerWorker)) }}
{{- end }}
{{- if and (eq .placement "across-nodes") (lt (div .ranks .ranksPerWorker) 2) }}
  {{- fail "across-nodes needs two workers or more: raise the ranks, or use the placement same-pod" }}
{{- end }}
{{- if and .hostNetwork (eq .placement "same-node" "host-ipc") }}
  {{- fail "two workers on one node's network would share an ssh port: use across-nodes or same-pod" }}
{{- end }}
{{- if and (ne .mpi "mpich") (eq .placement "host-ipc") }}
  {{- fail "host-ipc needs MPICH, the only one of the MPIs that shares memory between pods: set the MPI to mpich, or use the placement same-pod" }}
{{- end }}
{{- if and .gpus (ne .mpi "openmpi") (not (contains ":" (base .image))) }}
  {{- fail "the CUDA image holds Open MPI: for GPUs with another MPI, give an image with a tag" }}
{{- end }}
{{- range .mpirunArgs }}
  {{- if eq . "--" }}{{ fail "-- cannot be one of mpirun's arguments" }}{{ end }}
{{- end }}
{{- range .volumes }}
  {{- if not (hasKey . "name") }}{{ fail "each of volumes needs a name" }}{{ end }}
  {{- if eq (print .name) "tmp" "shm" "ssh" "config" "ssh-auth" "mpi-job-config" }}
    {{- fail (printf "the job has a volume named %s of its own: give yours another name" .name) }}
  {{- end }}
{{- end }}
{{- $taken := dict "--format" "format" "--timeout" "stall time" "--expect-nodes" "placement" }}
{{- range $argument := .args }}
  {{- range $flag, $setting := $taken }}
    {{- if or (eq (print $argument) $flag) (hasPrefix (print $flag "=") (print $argument)) }}
      {{- fail (printf "the job passes %s to the benchmark itself: set the job's %s instead" $flag $setting) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
