# Workers and training on an NVIDIA GPU:
#   docker compose -f docker-compose.yml -f deploy/compose.gpu.yml up --build
x-gpu: &gpu
  resources:
    reservations:
      devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

services:
  worker:
    build: {args: {EXTRAS: gpu}}
    deploy: *gpu
  train:
    build: {args: {EXTRAS: gpu train}}
    deploy: *gpu
