# DEVSPACE_ROOT=~/code docker compose --profile tunnel up
#
# Without that profile, or the profile funnel, only this machine can connect.
# Settings come from the environment or .env (see .env.example); additions go in compose.override.yaml.
# docs/reference/compose.md is the manual. This file must also work in docker-compose 1.29: no top-level name,
# no include, and no variable inside another's default.

x-build-args: &build-args
  DEBIAN_IMAGE: ${DEVSPACE_DEBIAN_IMAGE:-debian:bookworm-slim}
  GO_IMAGE: ${DEVSPACE_GO_IMAGE:-golang:1.26-bookworm}
  NODE_IMAGE: ${DEVSPACE_NODE_IMAGE:-node:24-bookworm-slim}
  VERSION: ${DEVSPACE_VERSION:-dev}
  DEBIAN_MIRROR:
  GOPROXY:
  GOSUMDB:
  <<: &proxies
    HTTP_PROXY:
    HTTPS_PROXY:
    NO_PROXY:
    http_proxy:
    https_proxy:
    no_proxy:

x-service: &service
  pull_policy: never
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

# Under SELinux, a container that keeps its label cannot read a bind mount. Relabelling would change the user's files.
x-mounts-host-folders: &mounts-host-folders
  security_opt: ["no-new-privileges:true", "label=disable"]

# With no root named, /dev/null takes its place.
x-root: &root
  type: bind
  source: ${DEVSPACE_ROOT:-/dev/null}
  target: ${DEVSPACE_ROOT:-/run/devspace/no-root}

x-shared-settings: &shared-settings
  DEVSPACE_RUNNER_TOKEN_FILE: /run/devspace/link/token
  DEVSPACE_LOG_LEVEL:
  DEVSPACE_LOG_FORMAT:
  DEVSPACE_PROJECT_DOC_FALLBACK_FILENAMES:

services:
  db:
    <<: *service
    image: devspace-db:latest
    build:
      context: images
      dockerfile: db.Dockerfile
      args:
        POSTGRES_IMAGE: ${DEVSPACE_POSTGRES_IMAGE:-postgres:15-bookworm}
    volumes:
      - db-data:/var/lib/postgresql/data
      - db-password:/run/devspace/db
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --quiet, --host, 127.0.0.1, --username, devspace]
      interval: 3s
      timeout: 10s
      start_period: 2m

  server:
    <<: *service
    image: devspace-server:latest
    build: {context: ., target: server, args: *build-args}
    # By this a host runner finds the stack's folder, and leaves it out of its roots.
    labels: {devspace.stack: server}
    depends_on:
      db: {condition: service_healthy}
    init: true
    cap_drop: [ALL]
    # Long enough for the longest call to finish.
    stop_grace_period: 1m
    # Each port has the same number inside and out, so the addresses that the server prints are right.
    ports:
      - 127.0.0.1:${PORT:-7676}:${PORT:-7676}
      - 127.0.0.1:${DEVSPACE_CONTROL_PORT:-7677}:${DEVSPACE_CONTROL_PORT:-7677}
    environment:
      <<: *shared-settings
      HOST: 0.0.0.0
      PORT: ${PORT:-7676}
      DEVSPACE_CONTROL_HOST: 0.0.0.0
      DEVSPACE_CONTROL_PORT: ${DEVSPACE_CONTROL_PORT:-7677}
      # A third published port would stop the stack if it were taken.
      DEVSPACE_PREVIEWS_ON_CONTROL_PORT: "1"
      DEVSPACE_BUILTIN_RUNNER: "0"
      DEVSPACE_RUNNER_LINK_HOST: server
      DEVSPACE_DATABASE_URL: postgres://devspace@db/devspace?sslmode=disable
      DEVSPACE_DATABASE_PASSWORD_FILE: /run/devspace/db/password
      # Without the tunnel profile, no DNS server outside can answer for this name.
      DEVSPACE_TUNNEL_METRICS_URL: http://tunnel.invalid:2000
      DEVSPACE_FUNNEL_STATUS_FILE: /run/devspace/funnel/status.json
      DEVSPACE_PREVIEW_PORT:
      DEVSPACE_PUBLIC_BASE_URL:
      DEVSPACE_ALLOWED_HOSTS:
      DEVSPACE_ALLOWED_ROOTS:
      DEVSPACE_TRUST_PROXY:
      DEVSPACE_WIDGETS:
      DEVSPACE_NOTIFY_URL:
      DEVSPACE_MASTER_KEY:
      DEVSPACE_OAUTH_OWNER_TOKEN:
      DEVSPACE_OAUTH_ACCESS_TOKEN_TTL_SECONDS:
      DEVSPACE_OAUTH_REFRESH_TOKEN_TTL_SECONDS:
      DEVSPACE_OAUTH_REFRESH_GRACE_SECONDS:
      DEVSPACE_OAUTH_ALLOWED_REDIRECT_HOSTS:
      DEVSPACE_OAUTH_RESOURCE_URL:
      DEVSPACE_COMMAND_WAIT_SECONDS:
      DEVSPACE_RESULT_BYTES:
      DEVSPACE_ATTACHMENT_HOSTS:
      DEVSPACE_RESOURCE_CLEANUP_INTERVAL_SECONDS:
      DEVSPACE_MAX_PROCESS_SESSIONS:
      DEVSPACE_MAX_PROCESS_OUTPUT_FILE_BYTES:
      DEVSPACE_MAX_PROCESS_OUTPUT_STORAGE_BYTES:
      DEVSPACE_CHECKPOINT_BYTES:
      DEVSPACE_COMPLETED_PROCESS_OUTPUT_TTL_SECONDS:
      DEVSPACE_MAX_COMMAND_RUNTIME_SECONDS:
      DEVSPACE_PROCESS_SHUTDOWN_GRACE_SECONDS:
      DEVSPACE_MAX_REQUEST_BODY_BYTES:
      DEVSPACE_LOG_REQUESTS:
      DEVSPACE_LOG_ASSETS:
      DEVSPACE_LOG_TOOL_CALLS:
      DEVSPACE_LOG_SHELL_COMMANDS:
      DEVSPACE_AUDIT_EVENTS:
    volumes:
      - server-config:/devspace/config
      - server-state:/devspace/state
      - runner-token:/run/devspace/link
      - db-password:/run/devspace/db:ro
      - funnel-status:/run/devspace/funnel:ro
    networks: [database, link, edge]
    # No search domain may turn a missing service's name into a stranger's.
    dns_search: .
    healthcheck:
      test: [CMD, curl, --fail, --silent, --show-error, --noproxy, "*", "http://127.0.0.1:${PORT:-7676}/readyz"]
      interval: 3s
      timeout: 10s
      # A backup and a migration may come first.
      start_period: 10m

  # Runs for a moment before the runner: see images/prepare. Its image is the one that container mode uses.
  prepare:
    <<: [*mounts-host-folders, *service]
    image: devspace-sandbox:latest
    build: {context: ., target: sandbox, args: *build-args}
    command: [bash, /run/devspace/stack/images/prepare]
    restart: "no"
    network_mode: none
    volumes:
      - *root
      - .:/run/devspace/stack:ro
      - cover:/run/devspace/cover

  runner:
    <<: [*mounts-host-folders, *service]
    extends:
      file: images/exec-modes.yaml
      service: ${DEVSPACE_EXEC_MODE:-host}
    image: devspace-runner:latest
    build: {context: ., target: runner, args: *build-args}
    depends_on:
      server: {condition: service_healthy}
      prepare: {condition: service_completed_successfully}
    init: true
    stop_grace_period: 30s
    environment:
      <<: [*shared-settings, *proxies]
      NO_PROXY: server,localhost,127.0.0.1,${NO_PROXY:-}
      no_proxy: server,localhost,127.0.0.1,${no_proxy:-}
      DEVSPACE_SERVER_URL: http://server:${DEVSPACE_CONTROL_PORT:-7677}
      DEVSPACE_ALLOWED_ROOTS: ${DEVSPACE_ROOT:-}
      DEVSPACE_HIDDEN_PATHS:
      DEVSPACE_AGENT_DIR:
      DEVSPACE_USER_INSTRUCTIONS_PATH:
      DEVSPACE_SKILL_PATHS:
      DEVSPACE_DISABLED_SKILL_PATHS:
      DEVSPACE_ADMIN_SKILLS_DIR:
      DEVSPACE_SANDBOX_IMAGE:
      DEVSPACE_SANDBOX_NETWORK:
      DEVSPACE_SANDBOX_ALLOW_HOSTS:
      DEVSPACE_SANDBOX_GIT:
      DEVSPACE_SANDBOX_PRIVATE_FOLDERS:
      DEVSPACE_SANDBOX_MEMORY:
      DEVSPACE_SANDBOX_CPUS:
      DEVSPACE_SANDBOX_PIDS:
      GIT_AUTHOR_NAME:
      GIT_AUTHOR_EMAIL:
      GIT_COMMITTER_NAME:
      GIT_COMMITTER_EMAIL:
      GOPROXY:
      GOSUMDB:
      TZ:
    volumes:
      - *root
      - type: bind
        source: ${DEVSPACE_AGENT_DIR:-/dev/null}
        target: ${DEVSPACE_AGENT_DIR:-/run/devspace/no-agent-dir}
        read_only: true
      - runner-state:/devspace/state
      - runner-home:/devspace/home
      - runner-token:/run/devspace/link:ro
      # A part of this folder with no secret in it, by which the runner knows the folder inside any root.
      - ./images:/run/devspace/stack-images:ro
      - cover:/run/devspace/cover:ro
      # The link that images/prepare makes. Docker mounts the deepest path last, so this one lands over the root.
      # A tmpfs would not do: Podman copies the files that it covers into it.
      - type: volume
        source: empty
        target: /run/devspace/cover/1/2/3/4/5/6/7/8/9/10/11/12/13/14/15/16/17/18/19/20
        read_only: true
        volume: {nocopy: true}
    networks: [link]
    healthcheck:
      test: [CMD, test, -e, /devspace/state/runner/attached]
      interval: 3s
      timeout: 10s
      start_period: 2m
      retries: 20

  tunnel:
    <<: *service
    profiles: [tunnel]
    image: devspace-tunnel:latest
    build:
      context: images
      dockerfile: tunnel.Dockerfile
      args:
        DEBIAN_IMAGE: ${DEVSPACE_DEBIAN_IMAGE:-debian:bookworm-slim}
        CLOUDFLARED_IMAGE: ${DEVSPACE_CLOUDFLARED_IMAGE:-cloudflare/cloudflared:latest}
    # A quick tunnel's default, QUIC, never connects where UDP is blocked.
    command: [--protocol, "${TUNNEL_TRANSPORT_PROTOCOL:-http2}", --metrics, "0.0.0.0:2000", --url, "http://server:${PORT:-7676}"]
    depends_on:
      server: {condition: service_healthy}
    init: true
    cap_drop: [ALL]
    environment:
      TUNNEL_TOKEN:
      # At info, cloudflared prints the address before it works.
      TUNNEL_LOGLEVEL: ${TUNNEL_LOGLEVEL:-warn}
    networks:
      edge: {aliases: [tunnel.invalid]}

  # Tailscale Funnel: an address that stays, with no domain. docs/reference/tunnels.md has the steps.
  funnel:
    <<: *service
    profiles: [funnel]
    image: devspace-funnel:latest
    build:
      context: images
      dockerfile: funnel.Dockerfile
      args:
        TAILSCALE_IMAGE: ${DEVSPACE_TAILSCALE_IMAGE:-tailscale/tailscale:stable}
    depends_on:
      server: {condition: service_healthy}
    init: true
    cap_drop: [ALL]
    environment:
      TS_AUTHKEY:
      TS_HOSTNAME: ${TS_HOSTNAME:-devspace}
      TS_AUTH_ONCE: "true"
      TS_USERSPACE: "true"
      TS_STATE_DIR: /var/lib/tailscale
      TS_SOCKET: /tmp/tailscaled.sock
      TS_SERVE_CONFIG: /tmp/funnel/serve.json
      FUNNEL_TARGET: http://server:${PORT:-7676}
      FUNNEL_STATUS_FILE: /run/devspace/funnel/status.json
    volumes:
      - funnel-state:/var/lib/tailscale
      - funnel-status:/run/devspace/funnel
    networks: [edge]

  # docker compose run --rm binaries darwin-arm64
  binaries:
    <<: *mounts-host-folders
    profiles: [binaries]
    image: devspace-build:latest
    pull_policy: never
    build: {context: ., target: build, args: *build-args}
    entrypoint: [images/export-binaries]
    environment:
      <<: *proxies
      VERSION: ${DEVSPACE_VERSION:-dev}
      GOPROXY:
      GOSUMDB:
    volumes: [".:/src"]
    networks: [link]

networks:
  # Only the server shares a network with Postgres.
  database: {internal: true}
  link:
  edge:

volumes:
  db-data:
  db-password:
  server-config:
  server-state:
  runner-token:
  runner-state:
  runner-home:
  funnel-state:
  funnel-status:
  cover:
  empty:
