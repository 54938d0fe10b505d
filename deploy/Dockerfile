# From the root of a checkout: docker build --file deploy/Dockerfile --tag planeyard:0.1.0 .
FROM docker.io/library/python:3.11-slim-bookworm AS build
RUN python -m venv /opt/planeyard
COPY . /source
RUN /opt/planeyard/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM docker.io/library/python:3.11-slim-bookworm
COPY --from=build /opt/planeyard /opt/planeyard
# Celery takes a user with no name for root. A new Docker volume gets the owner of the folder that it is mounted on.
RUN groupadd --gid=65532 planeyard && useradd --uid=65532 --gid=65532 --no-log-init planeyard \
    && install --directory --owner=65532 --group=65532 /backups
ENV PATH=/opt/planeyard/bin:$PATH PLANEYARD_HOST=0.0.0.0
USER 65532:65532
EXPOSE 8080 9090
ENTRYPOINT ["planeyard"]
CMD ["--help"]
