ARG TAILSCALE_IMAGE=tailscale/tailscale:stable
FROM ${TAILSCALE_IMAGE}
COPY funnel-entrypoint /usr/local/sbin/
# The image's own command, with Funnel set up first.
ENTRYPOINT ["sh", "/usr/local/sbin/funnel-entrypoint"]
CMD ["containerboot"]
