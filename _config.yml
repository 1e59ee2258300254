title: Small, Fast Text Encoders
author: the semtut authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", ".*/**", "_build", "**/.ipynb_checkpoints"]

execute:
  execute_notebooks: "off" # notebooks are committed executed; ./run book --execute recomputes them

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

sphinx:
  recursive_update: true
  config:
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    autodoc_typehints: none
    extensions: # Jupyter Book's own list has sphinx_thebe, whose script fails on every page
      - jupyter_book
      - myst_nb
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
      - sphinx_togglebutton
    html_css_files: [book.css]
    html_static_path: [book/_static]
    html_theme_options:
      navbar_persistent: [] # otherwise there are two search boxes and the menu button is dead
    mathjax3_config:
      chtml: {displayAlign: left} # centring leaves room for the number on both sides
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
