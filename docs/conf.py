"""Sphinx's settings for the manual. `make docs` builds it into `site/`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

project = "Evohedra"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "generate"]
myst_heading_anchors = 3
smartquotes = False  # It would turn the two hyphens of an option into a dash.

# Docstrings mark code with single backticks, as Markdown does.
default_role = "literal"
add_module_names = False
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "Evohedra"
html_copy_source = False
html_show_copyright = False
