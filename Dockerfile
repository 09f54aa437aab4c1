# Targets: sandbox, build, server and runner. It works with Docker's classic builder too,
# so caching comes from the order of the layers, not from cache mounts.
ARG DEBIAN_IMAGE=debian:bookworm-slim
ARG GO_IMAGE=golang:1.26-bookworm
ARG NODE_IMAGE=node:24-bookworm-slim

FROM ${NODE_IMAGE} AS node
FROM ${GO_IMAGE} AS go

# The tools that commands get, in the runner service and in container mode alike.
FROM go AS sandbox
ARG DEBIAN_MIRROR
COPY images/apt-install /usr/local/sbin/
RUN apt-install bash ca-certificates curl g++ gcc git git-lfs less libc6-dev make openssh-client \
    patch procps python3 python3-pip python3-pytest python3-venv python-is-python3 ripgrep unzip xz-utils
# Debian's Node is too old for today's tools. Native modules are built against the headers.
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/include/node /usr/local/include/node
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
# Commands do not run as root, so `npm install -g` and `pip install` go to ~/.local.
# Docker Desktop can show a mounted folder as root's, and Git would then refuse it.
RUN for tool in npm npx; do ln -sf ../lib/node_modules/npm/bin/$tool-cli.js /usr/local/bin/$tool; done \
 && printf 'prefix=~/.local\nupdate-notifier=false\n' >/usr/local/lib/node_modules/npm/npmrc \
 && rm -f /usr/lib/python3*/EXTERNALLY-MANAGED \
 && git config --system safe.directory '*'
# The Go image's GOPATH is open to every user and first on PATH, where the entrypoint, as root, would find their programs.
ENV PATH=/usr/local/go/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin GOPATH= GOTOOLCHAIN= LANG=C.UTF-8
WORKDIR /

# The packages of others that the source imports. The list seldom changes, so their build stays cached.
FROM go AS imports
WORKDIR /src
COPY . .
RUN GOPROXY=off go list -e -deps -f '{{if not .Standard}}{{.ImportPath}}{{end}}' ./cmd/devspace ./cmd/devspace-exec \
  | grep -v ^devspace/ | sort >/imports

FROM go AS build
ARG GOPROXY
ARG GOSUMDB
WORKDIR /src
COPY go.mod go.sum ./
COPY --from=imports /imports /imports
RUN CGO_ENABLED=0 go build -trimpath $(cat /imports)
COPY . .
ARG VERSION=dev
RUN images/build-binaries "linux-$(go env GOARCH)" "$VERSION" /out

FROM ${DEBIAN_IMAGE} AS server
ARG DEBIAN_MIRROR
COPY images/apt-install /usr/local/sbin/
# New volumes take their owner and mode from these folders.
RUN apt-install ca-certificates curl sqlite3 \
 && useradd --uid 7676 --home-dir /devspace devspace \
 && install -d -o devspace -g devspace -m 700 /devspace/config /devspace/state \
 && install -d -o devspace -g devspace -m 755 /run/devspace/link
COPY --from=build /out/ /usr/local/bin/
ENV DEVSPACE_CONFIG_DIR=/devspace/config DEVSPACE_STATE_DIR=/devspace/state
USER devspace
CMD ["devspace", "serve"]

FROM sandbox AS runner
ARG DEBIAN_MIRROR
# read_files gets a PDF's text from pdftotext, which needs poppler-data for Chinese, Japanese and Korean fonts.
RUN apt-install poppler-data poppler-utils
# Copied files keep the mode that the clone's umask gave them. Only root runs these, so any umask will do.
COPY images/runner-entrypoint images/find-stack /usr/local/sbin/
COPY --from=build /out/ /usr/local/bin/
ENV HOME=/devspace/home DEVSPACE_STATE_DIR=/devspace/state DEVSPACE_RUNNER_IN_CONTAINER=1
ENTRYPOINT ["runner-entrypoint"]
CMD ["devspace", "runner"]
