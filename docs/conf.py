"""Sphinx's settings for the manual: `sphinx-build -W docs build/manual`."""

import re
import shutil
from pathlib import Path

from sphinx_gallery.scrapers import figure_rst

import phaseless

project = "phaseless"
release = phaseless.__version__
copyright = "the phaseless developers"

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
html_theme = "furo"
html_static_path = ["manual.css"]
html_css_files = ["manual.css"]
html_title = f"phaseless {release}"

# Formulas and links to headings are written as they are in plain Markdown.
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

default_role = "py:obj"
autodoc_typehints = "none"
# These two keep several names on one line of a docstring together, with their one description.
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_attr_annotations = False
toc_object_entries_show_parents = "hide"


def written_picture(block, block_vars, gallery_conf):
    """Move the picture that an example wrote beside itself into the gallery, if it is sound."""
    if (result := block_vars["example_globals"].get("result")) and not result.trusted:
        raise RuntimeError(f"The result of {block_vars['src_file']} is not trusted.")
    picture = Path(block_vars["src_file"]).with_suffix(".png")
    target = shutil.move(picture, next(block_vars["image_path_iterator"]))
    return figure_rst([target], gallery_conf["src_dir"])


sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "image_scrapers": [written_picture],
    "run_stale_examples": True,  # an unchanged script may give another picture with new code
    "within_subsection_order": "ExampleTitleSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "capture_repr": (),
}
suppress_warnings = ["config.cache"]  # a function in the settings cannot be cached


def link_to_gallery(app, page, source):
    """In plain Markdown, a link leads to an example's script. On the site it leads to its page."""
    text = source[0].replace("](../examples/README.rst)", "](gallery/index.rst)")
    source[0] = re.sub(r"\]\(\.\./examples/(\w+)\.py\)", r"](gallery/\1.rst)", text)


def setup(app):
    app.connect("source-read", link_to_gallery)
