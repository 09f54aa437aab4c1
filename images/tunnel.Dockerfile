# cloudflared's own image has no shell, and choosing between its two kinds of tunnel takes one.
ARG CLOUDFLARED_IMAGE=cloudflare/cloudflared:latest
ARG DEBIAN_IMAGE=debian:bookworm-slim
FROM ${CLOUDFLARED_IMAGE} AS cloudflared
FROM ${DEBIAN_IMAGE}
COPY --from=cloudflared /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=cloudflared /usr/local/bin/cloudflared /usr/local/bin/
USER nobody
# With TUNNEL_TOKEN, `run` joins that named tunnel. Without it, cloudflared makes a quick one.
ENTRYPOINT ["sh", "-c", "exec cloudflared tunnel --no-autoupdate \"$@\" ${TUNNEL_TOKEN:+run}", "cloudflared"]
