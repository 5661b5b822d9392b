# Build from the repository's root: docker build -f docker/Dockerfile -t askwell .
FROM python:3.11-slim AS build
ARG EXTRAS=server
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY service service
COPY workers workers
COPY api api
RUN python -m venv /opt/askwell \
 && /opt/askwell/bin/pip install --no-cache-dir --constraint constraints.txt ".[$EXTRAS]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home --home-dir /var/lib/askwell askwell
COPY --from=build /opt/askwell /opt/askwell
ENV PATH=/opt/askwell/bin:$PATH \
    ASKWELL_HOME=/var/lib/askwell \
    NUMBA_CACHE_DIR=/var/lib/askwell/numba \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /var/lib/askwell
EXPOSE 8000
CMD ["askwell", "serve", "--host=0.0.0.0", "--port=8000"]
