# Workload R with docweir's own stages.
sources:
  - files: {paths: [rows.csv], handlers: {csv: {id_field: id}}}
pipeline:
  - rename: {fields: {title: name}}
  - trim: {field: name}
  - change_case: {field: category, case: lower}
  - split: {field: tags, separator: "|"}
  - drop: {reason: archived}
    when: {field: category, equals: archived}
sink: {jsonl: {path: native.jsonl}}
