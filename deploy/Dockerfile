# From the repository's root: docker build -f deploy/Dockerfile -t millpond:0.1.0 .
FROM python:3.14-slim-bookworm AS build
COPY --from=node:26-bookworm-slim /usr/local /usr/local
RUN apt-get update && apt-get install -y --no-install-recommends libatomic1 && pip install --no-cache-dir uv
WORKDIR /source
ENV UV_PROJECT_ENVIRONMENT=/opt/millpond UV_COMPILE_BYTECODE=1 HF_HOME=/opt/models
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra tracing --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --extra tracing --no-editable
RUN /opt/millpond/bin/python deploy/fetch_models.py && chmod -R a+rX /opt/models

FROM python:3.14-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends wordnet-base && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /tmp millpond && install -d -o millpond -g millpond /var/lib/millpond
COPY --from=build /opt/millpond /opt/millpond
COPY --from=build /opt/models /opt/models
# The encoder's graph depends on the processor, so it is made at start, under /tmp.
ENV PATH=/opt/millpond/bin:$PATH HF_HOME=/opt/models HF_HUB_OFFLINE=1 MILLPOND_CACHE=/tmp/millpond \
    MILLPOND_DATA=/var/lib/millpond MILLPOND_HOST=0.0.0.0 MILLPOND_MONITOR_PORT=9464
USER 10001:10001
EXPOSE 8765 9464
ENTRYPOINT ["millpond"]
CMD ["--help"]
