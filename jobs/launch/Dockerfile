# The image for rayjob.yaml. From the root of the checkout:
#   docker build -f jobs/launch/Dockerfile -t IMAGE .
FROM python:3.14
RUN useradd --create-home ray
COPY --chown=ray pyproject.toml README.md /home/ray/specsweep/
COPY --chown=ray specsweep /home/ray/specsweep/specsweep
RUN pip install --no-cache-dir ray==2.61.0 /home/ray/specsweep
COPY --chown=ray jobs /home/ray/specsweep/jobs
USER ray
WORKDIR /home/ray
