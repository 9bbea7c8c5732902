# Two replicas that share one trail in PostgreSQL: see docs/deployment.md.
name: clinfer

x-replica: &replica
  extends: { file: ../docker-compose.yml, service: clinfer }
  environment:
    CLINFER_AUDIT: postgresql://clinfer@database/clinfer
    PGPASSWORD: &password ${DATABASE_PASSWORD:?put a long random one in .env}
  networks: [inside, database]
  depends_on:
    database: { condition: service_healthy }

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
  clinfer: *replica
  clinfer-2:
    <<: *replica
    build: !reset null # Two builds of one tag would race.

  proxy:
    extends: { file: ../docker-compose.yml, service: proxy }
    environment:
      PROXY_MODE: replicas
    depends_on: [clinfer, clinfer-2]

  database:
    image: postgres:17
    # An error's details and statement can quote a record.
    # A recycled log file keeps what was erased.
    command:
      [postgres, -c, log_error_verbosity=terse, -c, log_min_error_statement=panic, -c, wal_recycle=off]
    user: postgres
    environment:
      <<: *no-web-proxy
      POSTGRES_PASSWORD: *password
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes:
      - database:/var/lib/postgresql/data
      - database-socket:/run/postgresql # Podman would give a tmpfs here to root.
      - ./database.sql:/docker-entrypoint-initdb.d/database.sql:ro,z
    tmpfs: ["/tmp:size=16m,mode=1777"]
    networks: [database]
    healthcheck:
      # Over TCP, which stays closed until the first start's set-up is done.
      test: [CMD, pg_isready, --quiet, --host, 127.0.0.1]
      interval: 5s
      start_period: 60s
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    pids_limit: 512
    ulimits: { core: 0, nofile: 16384 }
    mem_limit: 1g
    memswap_limit: 1g
    logging:
      driver: json-file
      options: { max-size: 20m, max-file: "5" }
    stop_grace_period: 60s

networks:
  inside:
    internal: true
  database:
    internal: true
  outside:

volumes:
  state:
  proxy:
  database:
  database-socket:
