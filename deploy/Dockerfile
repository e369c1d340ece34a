# Build from the repository's root:
#   docker build -f deploy/Dockerfile -t moodwire .
#   docker build -f deploy/Dockerfile -t moodwire:gpu --build-arg EXTRAS=gpu .
# The gpu extra brings CUDA's libraries as wheels, so the variants share one base.
FROM python:3.11-slim AS base
ENV PATH=/opt/moodwire/bin:$PATH

FROM base AS build
ARG EXTRAS=""
ENV UV_PROJECT_ENVIRONMENT=/opt/moodwire UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
RUN pip install --no-cache-dir "uv>=0.8"
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project $(for extra in $EXTRAS; do echo --extra $extra; done)
COPY . .
RUN uv sync --frozen --no-dev --no-editable --inexact

FROM base
# Numba needs a cache folder that it can write to, even only to read it, and the code is root's.
ENV MOODWIRE_DATA_DIR=/data NUMBA_CACHE_DIR=/var/cache/numba OPENBLAS_NUM_THREADS=1
RUN useradd --uid 10001 --create-home moodwire \
    && install -d -o moodwire -g moodwire /data /data/models /var/cache/numba
COPY --from=build /opt/moodwire /opt/moodwire
COPY --chmod=755 deploy/with-console-token /usr/local/bin/
USER 10001
WORKDIR /data
# Compiles the kernels now, so that a worker that is added under load starts in seconds.
RUN echo "I love Zorbix, but Quellon is awful" >/tmp/post.txt \
    && moodwire run file:/tmp/post.txt --device cpu --brand zorbix --brand quellon --data-dir /tmp/warm \
    && rm -r /tmp/post.txt /tmp/warm
ENTRYPOINT ["moodwire"]
CMD ["--help"]
