# Any image with python3 (3.11 to 3.14) and its venv module will do.
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
COPY pyproject.toml constraints.txt README.md /source/
COPY service /source/service
RUN python3 -m venv /opt/separatrix \
    && /opt/separatrix/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[onnx,postgres,cluster]'

FROM ${BASE}
RUN useradd --system --uid 10001 --create-home separatrix \
    && install -d -o separatrix /data /var/cache/separatrix
COPY --from=build /opt/separatrix /opt/separatrix
ENV PATH=/opt/separatrix/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/separatrix \
    SEPARATRIX_HOST=0.0.0.0 \
    SEPARATRIX_DATABASE=/data/separatrix.db
USER separatrix
WORKDIR /data
# Kernels are compiled for this processor. On another model they are compiled again, once, before /ready.
RUN separatrix compile
VOLUME /data
EXPOSE 8000
# The empty ProxyHandler ignores HTTP_PROXY, which Docker may set in every container.
HEALTHCHECK --interval=15s --start-period=120s \
    CMD ["python3", "-c", "import os, urllib.request as r; p = os.environ.get('SEPARATRIX_PORT', ''); r.build_opener(r.ProxyHandler({})).open(f'http://127.0.0.1:{p if p.isdigit() else 8000}/ready', timeout=5)"]
CMD ["separatrix", "serve"]
