# What `make demo` runs.
job: handbook

sources:
  - files:
      paths: [handbook]

pipeline:
  - parse
  - chunk: {size: 800}
