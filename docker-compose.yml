# clinfer behind Caddy. Settings go in a .env file beside this one: see docs/deployment.md.
name: clinfer

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  pids_limit: 512
  ulimits:
    core: 0 # A core dump would hold patients' values.
    nofile: 16384
  logging:
    driver: json-file
    options: { max-size: 20m, max-file: "5" }
  stop_grace_period: 40s # The service drains for up to 25 s, then closes its trail.

# Compose copies the Docker client's web proxy into every container, unless these are set.
x-no-web-proxy: &no-web-proxy
  HTTP_PROXY: ""
  http_proxy: ""
  HTTPS_PROXY: ""
  https_proxy: ""
  FTP_PROXY: ""
  ftp_proxy: ""
  ALL_PROXY: ""
  all_proxy: ""
  NO_PROXY: "*"
  no_proxy: "*"

services:
  clinfer:
    <<: *confined
    image: localhost/clinfer:0.2.0
    build: .
    pull_policy: never
    env_file:
      - { path: .env, required: false }
    environment:
      <<: *no-web-proxy
      CLINFER_MODELS: /site/models
    volumes:
      - state:/var/lib/clinfer
      # The parent, so that the models folder can be swapped whole.
      - ./deploy/site:/site:ro,z
    tmpfs: ["/tmp:size=64m,mode=1777"]
    networks: [inside]
    mem_limit: ${MEMORY_LIMIT:-2048m}
    memswap_limit: ${MEMORY_LIMIT:-2048m}

  proxy:
    <<: *confined
    image: caddy:2.11-alpine
    user: "10002:10002"
    cap_add: [NET_BIND_SERVICE] # The image marks its program with this, and it cannot start without.
    working_dir: /etc/caddy
    environment:
      <<: *no-web-proxy
      PROXY_NAME: ${PROXY_NAME:-localhost}
      PROXY_IP: ${PROXY_IP:-127.0.0.1}
      PROXY_TLS: ${PROXY_TLS:-own-ca}
      GOMEMLIMIT: 400MiB
    ports: ["${PROXY_PORT:-443}:8443"]
    volumes:
      - proxy:/data
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro,z
      - ./deploy/tls:/etc/caddy/tls:ro,z
    tmpfs: ["/config/caddy:size=1m,mode=1777"]
    networks: [inside, outside]
    dns: 127.0.0.1 # A stopped container's name is not looked up on the hospital's network.
    mem_limit: 512m
    memswap_limit: 512m
    healthcheck:
      # Plain HTTP is refused with a 400, whatever the certificate and the service's state.
      test: [CMD, curl, --silent, --noproxy, "*", "http://127.0.0.1:8443"]
      interval: 10s
    depends_on: [clinfer]

networks:
  inside:
    internal: true
  outside:

volumes:
  state:
  proxy:
