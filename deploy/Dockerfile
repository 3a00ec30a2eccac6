FROM python:3.11-slim

COPY constraints.txt /app/
RUN pip install --no-cache-dir --constraint /app/constraints.txt \
    --index-url https://download.pytorch.org/whl/cpu torch

COPY pyproject.toml README.md LICENSE /app/
COPY schemas /app/schemas
COPY worker /app/worker
COPY orchestrator /app/orchestrator
COPY examples /app/examples
RUN pip install --no-cache-dir --constraint /app/constraints.txt '/app[chem]' \
    && useradd --create-home --uid 10001 evohedra

USER evohedra
WORKDIR /home/evohedra
CMD ["evohedra", "--help"]
