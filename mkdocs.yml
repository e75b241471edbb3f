site_name: fewtag
site_description: Tag a whole image collection from a few labelled images.
use_directory_urls: false  # So that site/index.html also opens without a server.
exclude_docs: tools/
hooks: [docs/tools/generated.py]
watch: [src, CHANGELOG.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # It would come from another host. Pygments colours the code instead.
extra_css: [style.css, pygments.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            extensions: [docs/tools/choices.py]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Guides:
      - guides/getting-started.md
      - guides/review.md
      - guides/explore.md
      - guides/photo-archive.md
      - guides/camera-traps.md
      - guides/specialist-pictures.md
      - guides/unusual.md
      - guides/label-studio.md
      - guides/notebook.md
      - guides/own-features.md
      - guides/large-collections.md
  - Reference:
      - reference/commands.md
      - reference/review-page.md
      - reference/label-files.md
      - reference/answers.md
      - reference/exports.md
      - reference/keywords.md
      - reference/images.md
      - reference/encoders.md
      - reference/state.md
      - reference/python.md
      - reference/estimators.md
      - reference/topic-models.md
  - Methods:
      - methods/default-model.md
      - methods/patches.md
      - methods/layers.md
      - methods/selection-and-quality.md
      - methods/decisions.md
      - methods/clusters.md
      - methods/speed.md
      - methods/loeff-2009.md
      - methods/zhuang-2013.md
  - Benchmarks:
      - Hardware and data: benchmarks/README.md
      - benchmarks/accuracy.md
      - benchmarks/specialist.md
      - benchmarks/unlabelled.md
      - benchmarks/selection-and-quality.md
      - benchmarks/decisions.md
      - benchmarks/camera-traps.md
      - benchmarks/discovery.md
      - benchmarks/unusual.md
      - benchmarks/encoding.md
      - benchmarks/scale.md
      - benchmarks/review.md
      - benchmarks/other-timings.md
      - benchmarks/loeff-2009.md
      - benchmarks/zhuang-2013.md
  - Project:
      - changelog.md
      - architecture.md
