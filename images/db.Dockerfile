ARG POSTGRES_IMAGE=postgres:15-bookworm
FROM ${POSTGRES_IMAGE}
COPY db-entrypoint /usr/local/sbin/
# COPY keeps the mode that the clone's umask gave the file, and the postgres user must run it.
RUN chmod 755 /usr/local/sbin/db-entrypoint
# SIGINT is Postgres's fast shutdown. SIGTERM would wait for every client.
STOPSIGNAL SIGINT
ENTRYPOINT ["db-entrypoint"]
