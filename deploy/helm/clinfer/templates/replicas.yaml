{{- include "clinfer.check" . -}}
{{- $name := include "clinfer.name" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "clinfer.serverLabels" . | nindent 4 }}
spec:
  # `replicas` is the autoscaler's, so that an upgrade never changes their number.
  selector:
    matchLabels: {{- include "clinfer.serverLabels" . | nindent 6 }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  # The routes must have taken up a new replica before an old one goes.
  minReadySeconds: {{ int .Values.replicas.drainSeconds }}
  template:
    metadata:
      labels: {{- include "clinfer.serverLabels" . | nindent 8 }}
      annotations:
        # The files are read at the start, so a change must replace every replica.
        checksum/site-files: {{ toJson .Values.siteFiles | sha256sum | quote }}
        {{- range $key, $value := .Values.pods.annotations }}
        {{ quote $key }}: {{ quote $value }}
        {{- end }}
    spec:
      {{- include "clinfer.pod" . | nindent 6 }}
        - name: site
          configMap: { name: {{ $name }}-site }
      # After the drain, the service gives calls in flight 25 s, and then closes its trail.
      terminationGracePeriodSeconds: {{ add .Values.replicas.drainSeconds 40 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "clinfer.serverLabels" $ | nindent 14 }}
        {{- end }}
      containers:
        - {{- include "clinfer.container" . | nindent 10 }}
            - { name: site, mountPath: /site, readOnly: true }
          # Not the image's entry point, whose first key would be left in one pod.
          args: [clinfer, serve, --require-key]
          workingDir: /tmp
          env:
            {{- include "clinfer.database" . | nindent 12 }}
            # It suits IPv4 and IPv6 alike.
            - name: CLINFER_HOST
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            - { name: CLINFER_PORT, value: "8000" }
            - { name: CLINFER_PUBLIC_URL, value: "https://{{ .Values.ingress.host }}" }
            {{- if .Values.signInSecret.name }}
            - name: CLINFER_SIGN_IN_SECRET
              valueFrom:
                secretKeyRef: {{ toJson .Values.signInSecret }}
            {{- end }}
            {{- range $setting, $value := .Values.settings }}
            - name: {{ $setting }}
              value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
            {{- end }}
          ports:
            - { name: http, containerPort: 8000 }
          resources: {{ toJson .Values.replicas.resources }}
          # Only readiness depends on the database: no restart would mend an outage.
          startupProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /health/ready, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 2
          lifecycle:
            preStop:
              exec:
                command: [sleep, "{{ int .Values.replicas.drainSeconds }}"]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-site
  labels: {{- include "clinfer.serverLabels" . | nindent 4 }}
data: {{ toJson .Values.siteFiles }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{- include "clinfer.serverLabels" . | nindent 4 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $name }} }
  minReplicas: {{ int .Values.replicas.min }}
  maxReplicas: {{ int .Values.replicas.max }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ int .Values.replicas.cpuPercent }} }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "clinfer.serverLabels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "clinfer.serverLabels" . | nindent 6 }}
  maxUnavailable: 1
  # While the database is down no replica is ready, and that must not hold up work on a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
