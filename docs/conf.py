"""Sphinx settings. The source folder is the repository, so that it holds the vignettes too."""

import os

import zipinf

# Anything on stderr fails the build, and a progress bar is no warning.
os.environ["TQDM_DISABLE"] = "1"

project = "zipinf"
release = zipinf.__version__
copyright = "The zipinf developers"
root_doc = "docs/index"
include_patterns = ["docs/*.md", "vignettes/*.md"]

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "inline"
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_eval_name_regex = ".+"
nb_output_stderr = "error"
napoleon_use_param = False  # Parameters that are described together stay together.
autodoc_typehints = "none"
autodoc_member_order = "bysource"

html_theme = "furo"
html_title = "zipinf"
html_static_path = ["static"]
html_css_files = ["manual.css"]
