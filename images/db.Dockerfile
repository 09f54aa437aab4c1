ARG POSTGRES_IMAGE=postgres:15-bookworm
FROM ${POSTGRES_IMAGE}
COPY db-entrypoint /usr/local/sbin/
# SIGINT is Postgres's fast shutdown. SIGTERM would wait for every client.
STOPSIGNAL SIGINT
ENTRYPOINT ["db-entrypoint"]
