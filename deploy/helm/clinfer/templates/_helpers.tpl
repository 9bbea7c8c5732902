{{/* The start of every object's name: `clinfer`, for a release of that name. */}}
{{- define "clinfer.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-clinfer") (contains "clinfer" .Release.Name) -}}
{{- if gt (len $name) 42 -}}
{{- fail "Choose a release name of up to 34 characters: Kubernetes limits the names of its jobs." -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{- define "clinfer.labels" -}}
app.kubernetes.io/name: clinfer
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "clinfer.serverLabels" -}}
{{ include "clinfer.labels" . }}
app.kubernetes.io/component: server
{{- end -}}

{{- define "clinfer.jobLabels" -}}
{{ include "clinfer.labels" . }}
app.kubernetes.io/component: job
{{- end -}}

{{/* What every pod has. Its last key is `volumes`, which the caller goes on with. */}}
{{- define "clinfer.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
  {{- with .Values.pods.user }}
  runAsUser: {{ int . }}
  runAsGroup: {{ int . }}
  fsGroup: {{ int . }}
  {{- end }}
  # Otherwise each mount would open the owner-only backups to the group.
  fsGroupChangePolicy: OnRootMismatch
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector: {{ toJson .Values.pods.nodeSelector }}
tolerations: {{ toJson .Values.pods.tolerations }}
volumes:
  # In memory, so that nothing reaches a node's disk.
  - name: scratch
    emptyDir: { medium: Memory, sizeLimit: 64Mi }
  {{- if hasPrefix "verify" .Values.database.sslMode }}
  - name: database-ca
    secret:
      secretName: {{ quote .Values.database.caSecret.name }}
      items: [{ key: {{ quote .Values.database.caSecret.key }}, path: ca.crt }]
  {{- end }}
{{- end -}}

{{/* What every container has. Its last key is `volumeMounts`, which the caller goes on with. */}}
{{- define "clinfer.container" -}}
{{- $image := .Values.image -}}
name: clinfer
image: {{ $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}{{ with $image.digest }}@{{ . }}{{ end }}
# A core dump would hold patients' values.
command: [sh, -c, 'ulimit -c 0 && exec "$@"', clinfer]
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
volumeMounts:
  - { name: scratch, mountPath: /tmp }
  {{- if hasPrefix "verify" .Values.database.sslMode }}
  - { name: database-ca, mountPath: /database-ca, readOnly: true }
  {{- end }}
{{- end -}}

{{/* The variables with which every command finds the trail. */}}
{{- define "clinfer.database" -}}
{{- with .Values.database -}}
{{- $host := ternary (print "[" .host "]") .host (contains ":" .host) -}}
- name: CLINFER_AUDIT
  value: postgresql://{{ urlquery .user }}@{{ $host }}:{{ int .port }}/{{ .name }}?sslmode={{ .sslMode }}
- name: PGPASSWORD
  valueFrom:
    secretKeyRef: {{ toJson .passwordSecret }}
{{- if hasPrefix "verify" .sslMode }}
- name: PGSSLROOTCERT
  value: /database-ca/ca.crt
{{- end }}
{{- end }}
{{- end -}}

{{/* The faults that values.schema.json cannot see, or cannot put into plain words. */}}
{{- define "clinfer.check" -}}
{{- $values := .Values -}}
{{- $faults := list -}}
{{- range $fault, $given := dict
  "image.repository: where you pushed the image" $values.image.repository
  "database.host: the name of the hospital's PostgreSQL" $values.database.host
  "ingress.host: the name that callers use" $values.ingress.host
  "networkPolicy.callers: where the ingress controller runs" $values.networkPolicy.callers
  "networkPolicy.database: where the database is" $values.networkPolicy.database
  "networkPolicy.dns: where the cluster's DNS runs" $values.networkPolicy.dns
  "networkPolicy.signIn: where the sign-in provider is" (or $values.networkPolicy.signIn (not $values.settings.CLINFER_SIGN_IN))
  "jobs.retention.days: how long records are kept" (or $values.jobs.retention.days (not $values.jobs.retention.delete))
  "replicas.max: at least replicas.min" (ge (int $values.replicas.max) (int $values.replicas.min))
-}}
{{- if not $given }}{{ $faults = append $faults $fault }}{{ end -}}
{{- end -}}
{{- range $setting := list "CLINFER_CODE_MAP" "CLINFER_SIGN_IN" "CLINFER_JWT_ISSUER" -}}
{{- range regexFindAll `[^\s=]+(\s|$)` (get $values.settings $setting | toString) -1 -}}
{{- if not (and (hasPrefix "/site/" .) (hasKey $values.siteFiles (trim . | trimPrefix "/site/"))) -}}
{{- $faults = append $faults (printf "settings.%s: /site/NAME, for a NAME in siteFiles, and not %s" $setting (trim .)) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- if $faults -}}
{{- fail (print "Set these values, as docs/kubernetes.md shows:\n- " (join "\n- " $faults)) -}}
{{- end -}}
{{- end -}}
