# The files that Dockerfile copies from the official Node image: this machine's Node, and Debian's npm.
ARG DEBIAN_IMAGE
FROM ${DEBIAN_IMAGE} AS npm
# Debian spreads npm's modules over many packages. They are only unpacked, and gathered in npm's own folder.
RUN apt-get update && apt-get install --yes --no-install-recommends --download-only npm \
 && for package in /var/cache/apt/archives/node-*.deb /var/cache/apt/archives/npm_*.deb; do dpkg-deb -x "$package" /unpacked; done \
 && mv /unpacked/usr/share/nodejs/npm /npm && mkdir -p /npm/node_modules \
 && cp -an /unpacked/usr/share/nodejs/. /npm/node_modules && rm -rf /unpacked /npm/npmrc

FROM scratch
COPY bin/node /usr/local/bin/
COPY include/node /usr/local/include/node
COPY --from=npm /npm /usr/local/lib/node_modules/npm
