# What db.Dockerfile needs of the official image: the postgres user, and the programs on PATH.
ARG DEBIAN_IMAGE
FROM ${DEBIAN_IMAGE}
COPY apt-install /usr/local/sbin/
RUN mkdir /etc/postgresql-common \
 && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.conf \
 && apt-install postgresql-15
ENV PATH=$PATH:/usr/lib/postgresql/15/bin
