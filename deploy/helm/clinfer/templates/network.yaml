{{- $name := include "clinfer.name" . -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "clinfer.serverLabels" . | nindent 4 }}
spec:
  selector: {{- include "clinfer.serverLabels" . | nindent 4 }}
  ports:
    - { name: http, port: 8000, targetPort: http }
---
# An Ingress cannot refuse a path. It can send it to a Service with nothing behind it.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-closed
  labels: {{- include "clinfer.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "clinfer.labels" . | nindent 4 }}
    app.kubernetes.io/component: none
  ports:
    - { name: http, port: 8000 }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  labels: {{- include "clinfer.serverLabels" . | nindent 4 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote .Values.ingress.host }}]
      secretName: {{ quote .Values.ingress.tlsSecret }}
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          # Each replica counts for itself, so Prometheus scrapes the pods.
          - path: /metrics
            pathType: Prefix
            backend:
              service: { name: {{ $name }}-closed, port: { name: http } }
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ $name }}, port: { name: http } }
{{- with .Values.networkPolicy }}
---
# Every pod: nothing comes in, and only DNS and the database can be reached.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "clinfer.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "clinfer.labels" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    - to: {{ toJson .database }}
      ports: [{ port: {{ int $.Values.database.port }} }]
    - to: {{ toJson .dns }}
      # OpenShift's DNS listens on 5353.
      ports: [{ port: 53, protocol: UDP }, { port: 53 }, { port: 5353, protocol: UDP }, { port: 5353 }]
---
# What the replicas may do besides.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-server
  labels: {{- include "clinfer.serverLabels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "clinfer.serverLabels" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: {{ toJson .callers }}
      ports: [{ port: 8000 }]
  {{- if .signIn }}
  egress:
    - to: {{ toJson .signIn }}
      ports: [{ port: {{ int .signInPort }} }]
  {{- end }}
{{- end }}
