# What the runner service gains for each value of DEVSPACE_EXEC_MODE. compose.yaml extends one of these.
services:
  host:
    environment:
      DEVSPACE_EXEC_MODE: host

  container:
    environment:
      DEVSPACE_EXEC_MODE: container
    volumes:
      - type: bind
        source: ${DEVSPACE_DOCKER_SOCKET:-/var/run/docker.sock}
        target: /var/run/docker.sock
