# The image for rayjob.yaml. From the root of the checkout:
#   docker build -f jobs/launch/Dockerfile -t IMAGE .
FROM rayproject/ray:2.61.0-py312
COPY --chown=ray pyproject.toml README.md /home/ray/specsweep/
COPY --chown=ray specsweep /home/ray/specsweep/specsweep
RUN pip install --no-cache-dir ray==2.61.0 /home/ray/specsweep
COPY --chown=ray jobs /home/ray/specsweep/jobs
