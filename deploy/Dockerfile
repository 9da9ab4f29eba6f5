# NOT RUN: this image has never been built. From the repository's root:
#   docker build -f deploy/Dockerfile -t mercek .
FROM python:3.11-slim-bookworm

# rasterio's wheel links to the system's Expat.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/*

# For an NVIDIA GPU, build with --build-arg TORCH_INDEX=https://pypi.org/simple
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir --index-url "$TORCH_INDEX" "torch<2.15" "torchvision<0.30"
RUN --mount=target=/source pip install --no-cache-dir "/source[postgres,redis,s3]"

RUN useradd --uid 1000 --create-home mercek && install -d -o mercek -m 700 /data
USER mercek
ENV MERCEK_DATA=/data XDG_CACHE_HOME=/data/downloads
VOLUME /data
EXPOSE 8001
ENTRYPOINT ["mercek"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8001"]
