site_name: bootfold
strict: true
exclude_docs: "*.py"
nav:
  - Which method: index.md
  - The bootstrap: bootstrap.md
  - Cross-validation: cross-validation.md
  - Pipelines and scale: pipelines.md
  - Coming from elsewhere: migrating.md
  - Accuracy: accuracy.md
  - Performance: performance.md
  - Speed of everything else: sweep.md
  - Methods: methods.md
  - Limits: limits.md
  - Architecture: architecture.md
  - Reference: reference.md
theme: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            inherited_members: true
            show_root_heading: true
            show_source: false
            show_bases: false
