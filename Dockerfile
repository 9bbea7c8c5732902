# Any base with a shell, and Python 3.11 or later with venv, will do.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /source
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ONLY_BINARY=:all:
COPY requirements.txt deploy/build-requirements.txt ./
RUN python3 -m venv /opt/build \
    && python3 -m venv --without-pip /opt/clinfer \
    && /opt/build/bin/pip install --require-hashes -r build-requirements.txt \
    && /opt/build/bin/pip --python /opt/clinfer install --require-hashes -r requirements.txt
COPY . .
# With no index, a dependency that requirements.txt lacks fails the build.
RUN /opt/build/bin/hatchling build --target wheel \
    && /opt/build/bin/pip --python /opt/clinfer install --no-index dist/*.whl \
    && install -m 644 deploy/entrypoint.py /opt/clinfer/

FROM ${BASE}
LABEL org.opencontainers.image.title=clinfer org.opencontainers.image.licenses=Apache-2.0
RUN echo 'clinfer:x:10001:10001::/tmp:/usr/sbin/nologin' >> /etc/passwd \
    && echo 'clinfer:x:10001:' >> /etc/group \
    && install -d -o 10001 -g 10001 -m 700 /var/lib/clinfer
COPY --from=build /opt/clinfer /opt/clinfer
ENV PATH=/opt/clinfer/bin:$PATH \
    CLINFER_STATE=/var/lib/clinfer \
    CLINFER_HOST=0.0.0.0 \
    CLINFER_PORT=8000
USER 10001:10001
WORKDIR /var/lib/clinfer
VOLUME /var/lib/clinfer
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
    CMD ["python", "-I", "/opt/clinfer/entrypoint.py", "health"]
ENTRYPOINT ["python", "-I", "/opt/clinfer/entrypoint.py"]
CMD ["serve"]
