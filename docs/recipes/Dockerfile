# Stops a BuildKit build whose result would not start. LOADLINE_IMAGE is an image of loadline (docs/install.md).
ARG LOADLINE_IMAGE
ARG BASE_IMAGE
FROM ${LOADLINE_IMAGE} AS loadline

FROM ${BASE_IMAGE}
# Your own steps go here.

# The mount leaves nothing in the image, and is not read, since it is another file system.
# `--env NAME` passes on the stage's own value. After the `--` stands what ENTRYPOINT and CMD will start.
RUN --mount=from=loadline,target=/.loadline ["/.loadline/usr/local/bin/loadline", "check", "rootfs:/", "--no-cache", \
    "--env", "PATH", "--env", "LD_LIBRARY_PATH", "--env", "PYTHONPATH", "--", "serve"]
CMD ["serve"]
