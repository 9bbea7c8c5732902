# docs/kubernetes.md has the steps. No value here is a secret: each secret is named, never given.

image:
  # Required. Where you pushed the image, as in registry.hospital.example/clinfer.
  repository: ""
  # By default, the chart's own version.
  tag: ""
  # sha256:..., which then fixes the image whatever the tag.
  digest: ""
  # The names of Secrets with which to log in to the registry.
  pullSecrets: []

database:
  # Required. The primary's name, as its certificate gives it.
  host: ""
  port: 5432
  name: clinfer
  user: clinfer
  passwordSecret: { name: clinfer-database, key: password }
  # verify-full, verify-ca, require or disable. Only the first proves whose server it is.
  sslMode: verify-full
  # The authority that signed the server's certificate. Only the two verify modes read it.
  caSecret: { name: clinfer-database, key: ca.crt }

ingress:
  # Required. The name that callers use, with no https:// and no path.
  host: ""
  # By default, the cluster's default class.
  className: ""
  # A Secret of type kubernetes.io/tls.
  tlsSecret: clinfer-tls
  # Each controller reads only its own. For another, see docs/kubernetes.md.
  annotations:
    nginx.ingress.kubernetes.io/force-ssl-redirect: "true"
    # Just over the largest upload, so that it is clinfer that explains a refusal.
    nginx.ingress.kubernetes.io/proxy-body-size: 33m
    nginx.ingress.kubernetes.io/proxy-read-timeout: "630"
    # A buffered body would put patients' values on the controller's disk.
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    traefik.ingress.kubernetes.io/router.tls: "true"

# All other traffic is refused. Each list holds a NetworkPolicy's peers: an ipBlock, or selectors.
networkPolicy:
  # Required. Who may connect to the replicas: the ingress controller, and Prometheus.
  callers: []
  # Required. Where the database is, with any standby that could take over.
  database: []
  # Where the sign-in provider is. Required with sign-in.
  signIn: []
  signInPort: 443
  dns:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: kube-system }

archive:
  # A PersistentVolumeClaim of yours, for anchors and backups, on storage apart from the database's.
  # The chart never makes or deletes it.
  claim: clinfer-archive

# Schedules are in cron's format, and in UTC.
jobs:
  anchor:
    schedule: "10 * * * *"
  backup:
    schedule: "30 1 * * *"
    # How many of the newest to keep. With 0, none is ever deleted.
    keep: 0
  retention:
    schedule: "30 3 * * 0"
    # How long records are kept. With 0 there is no such job, and they are kept for ever.
    days: 0
    # Until this is true, the job only counts what it would delete.
    delete: false
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { cpu: "2", memory: 2Gi }

# The service's settings, as in CLINFER_MAX_AGE_MONTHS: 24.
settings: {}
# The text of files that settings name, by file name. Each replica sees them in /site.
siteFiles: {}
# The client secret for sign-in. With no name, clinfer signs in as a public client.
signInSecret: { name: "", key: client-secret }

replicas:
  min: 2
  # They take turns to write one trail, which two or three busy ones fill. More add no speed.
  max: 3
  # Replicas are added when they use more than this share of the CPU that they request.
  cpuPercent: 70
  # How long a stopping replica goes on taking calls, while the cluster's routes drop it.
  drainSeconds: 10
  resources:
    requests: { cpu: 500m, memory: 1Gi }
    # One core serves, and the other reads uploads and makes reports.
    limits: { cpu: "2", memory: 2Gi }

# For every pod. Set `user` to null where the cluster assigns user ids, as OpenShift does.
pods:
  user: 10001
  annotations: {}
  nodeSelector: {}
  tolerations: []
