site_name: Kettle
site_dir: /tmp/site
theme:
  name: material
  font: false
markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
