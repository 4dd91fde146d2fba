site_name: specsweep
strict: true
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from the network
exclude_docs: |
  generate.py
  __pycache__
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - tutorial.md
  - concepts.md
  - Experiments: [jobs.md, circuits.md, data.md, noise.md, classical.md, search.md, own.md]
  - Answers: [statistics.md, charts.md, measurements.md, diagnostics.md, paper.md]
  - Reference: [commands.md, python.md, reference.md, results.md]
  - At scale: [clusters.md, launch.md, performance.md, design.md]
