# What `docweir init docs` writes, less its comments. For every workload of files.
sources:
  - files: {paths: [docs]}
pipeline:
  - parse
  - chunk: {size: 800}
sink: embedded
