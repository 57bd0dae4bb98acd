# build.sh lays out the root: the static program, the CA certificates, and /tmp.
FROM scratch
COPY root /
ENV LOADLINE_CACHE_DIR=/tmp/loadline
USER 65534:65534
WORKDIR /tmp
ENTRYPOINT ["/usr/local/bin/loadline"]
