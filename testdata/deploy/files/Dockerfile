# Each of these prints "ready" and then waits, if it starts.

FROM loadline-deploy/base:1 AS service
RUN useradd --uid 1000 --create-home app && python3 -m venv --without-pip /opt/venv \
    && echo 'SIZE = 3' >/opt/venv/lib/python3.11/site-packages/models.py && install -d -o app /var/log/service
COPY libsolve.so.1 /opt/lib/
COPY service.py probe.py /app/
COPY entry.sh /usr/local/bin/
ENV PATH=/opt/venv/bin:$PATH
WORKDIR /app
ENTRYPOINT ["entry.sh"]
CMD ["python", "-m", "service"]
HEALTHCHECK CMD ["python", "/app/probe.py"]

FROM loadline-deploy/base:1 AS solver
RUN useradd --uid 1000 app
COPY libsolve.so.1 /opt/lib/
COPY solver /opt/bin/
ENV PATH=/opt/bin:$PATH LD_LIBRARY_PATH=/opt/lib
USER app
CMD ["solver"]

FROM solver AS script
USER root
RUN install -d -o app /data /var/cache/job && echo 'SIZE=3' >/etc/job.conf
COPY job.sh /app/
VOLUME /data
WORKDIR /app
USER 1000
ENTRYPOINT ["./job.sh"]
CMD ["solver"]

FROM loadline-deploy/base:1 AS private
RUN useradd --uid 1000 --create-home app && mkdir -p /root/.local/lib/python3.11/site-packages \
    && echo 'SIZE = 3' >/root/.local/lib/python3.11/site-packages/models.py
COPY train.py /app/
COPY libsolve.so.1 solver /root/bin/
CMD python3 /app/train.py

FROM scratch AS bare
COPY --from=solver /lib64/ld-linux-x86-64.so.2 /lib64/
COPY --from=solver /lib/x86_64-linux-gnu/libc.so.6 /lib/x86_64-linux-gnu/
COPY --from=solver /opt /opt
ENV LD_LIBRARY_PATH=/opt/lib
USER 65532
ENTRYPOINT ["/opt/bin/solver"]

FROM scratch AS pause
COPY pause /
ENTRYPOINT ["/pause"]
