site_name: slopewise
site_description: Linear, logistic and softmax regression and their kin
site_dir: build/site
strict: true

# A page of docs/ that is not listed here goes at the end of the guides.
nav:
  - First ten minutes:
      - index.md
      - start.md
      - coming-from.md
  - Guides:
      - tutorial.md
      - course-files.md
      - churn.md
      - usage.md
      - flexible.md
      - shapes.md
      - text.md
      - intervals.md
      - export.md
      - large-data.md
      - formulas.md
      - families.md
      - fixed-effects.md
      - mixed-models.md
      - analysis.md
      - worked-examples.md
  - Reference:
      - options.md
      - commands.md
      - api.md
      - report.md
      - notes.md
      - files.md
      - tables.md
      - model-file.md
      - glossary.md
      - examples.md
      - changelog.md
  - Methods:
      - mathematics.md
      - standard-errors.md
      - benchmark.md
      - architecture.md
      - developing.md

theme:
  name: material
  custom_dir: site/theme
  font: false  # they would come from the network
  icon:
    logo: material/chart-line
  palette:
    primary: blue grey
    accent: deep orange
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
    - toc.integrate  # which leaves room for lines of code of 100 characters
extra:
  generator: false
  polyfills:
    - assets/iframe-worker.js  # site/hooks.py writes it; the offline plugin looks for this name
extra_css:
  - assets/site.css

plugins:
  - search
  - offline
hooks:
  - site/hooks.py
markdown_extensions:
  - pymdownx.arithmatex:
      generic: true
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
validation:
  anchors: warn
  unrecognized_links: warn
