{{- $jobs := .Values.jobs -}}
{{- $upkeep := list "sh" "-c" (.Files.Get "upkeep.sh") "upkeep.sh" -}}
{{- /* `admin` never runs by itself. It is the pattern for a pod in which a person runs commands. */ -}}
{{- $all := dict
  "anchor" (dict "schedule" $jobs.anchor.schedule "args" (append $upkeep "anchor"))
  "backup" (dict "schedule" $jobs.backup.schedule "args" (concat $upkeep (list "backup" (int $jobs.backup.keep))))
  "admin" (dict "schedule" "@yearly" "args" (list "sh" "-c" "trap exit TERM; sleep 28800 & wait"))
-}}
{{- if $jobs.retention.days -}}
{{- $args := concat $upkeep (list "retention" (int $jobs.retention.days)) (ternary list (list "--dry-run") $jobs.retention.delete) -}}
{{- $_ := set $all "retention" (dict "schedule" $jobs.retention.schedule "args" $args) -}}
{{- end -}}
{{- range $kind, $job := $all }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "clinfer.name" $ }}-{{ $kind }}
  labels: {{- include "clinfer.jobLabels" $ | nindent 4 }}
spec:
  schedule: {{ quote $job.schedule }}
  timeZone: Etc/UTC
  {{- if eq $kind "admin" }}
  suspend: true
  {{- end }}
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      backoffLimit: 2
      # A job that hangs would hold back every later one.
      activeDeadlineSeconds: 43200
      template:
        metadata:
          labels: {{- include "clinfer.jobLabels" $ | nindent 12 }}
          annotations: {{ toJson $.Values.pods.annotations }}
        spec:
          {{- include "clinfer.pod" $ | nindent 10 }}
            - name: archive
              persistentVolumeClaim: { claimName: {{ quote $.Values.archive.claim }} }
          restartPolicy: Never
          # Jobs that overlap share a node, since most volumes can be mounted on only one.
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels: {{- include "clinfer.jobLabels" $ | nindent 22 }}
          containers:
            - {{- include "clinfer.container" $ | nindent 14 }}
                - { name: archive, mountPath: /archive }
              args: {{- toStrings $job.args | toYaml | nindent 16 }}
              workingDir: /archive
              env:
                {{- include "clinfer.database" $ | nindent 16 }}
                # A container sees all of its node's cores, and would start a process for each.
                - name: CLINFER_JOBS
                  valueFrom:
                    resourceFieldRef: { resource: limits.cpu }
              resources: {{ toJson $jobs.resources }}
{{- end }}
