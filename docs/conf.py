"""The settings of `make site`."""

import steelyard

project, release = "steelyard", steelyard.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
default_role = "code"
myst_heading_anchors = 3
autodoc_typehints = "none"
napoleon_use_rtype = False
