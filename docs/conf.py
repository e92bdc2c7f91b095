"""The settings of the site that ``make docs`` builds. Everything that it needs is in the site."""

import re
import sys
from pathlib import Path

import latentia
from latentia import _public

sys.path.insert(0, str(Path(__file__).parent))
import reference

project, release, author = "Latentia", latentia.__version__, "The Latentia authors"
copyright = author
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title = "furo", f"Latentia {release}"
html_copy_source = False
html_search_scorer = str(Path(__file__).with_name("scorer.js"))
myst_heading_anchors = 4
smartquotes = False  # it would turn the -- of an option into a dash
default_role = "code"
autodoc_typehints = "none"  # the docstrings say what each argument takes
autodoc_member_order = "alphabetical"
napoleon_google_docstring = napoleon_use_param = False
napoleon_use_rtype = False  # a return type such as "array of shape (n,)" is prose, not a link
napoleon_custom_sections = [("Attributes", "params_style")]  # whose types are prose, not links
toc_object_entries_show_parents = "hide"


def add_navigation(_app, name, source):
    """Make the side bar from the contents page: a group for each heading, with its listed pages."""
    if name == "index":
        # The changelog lies outside the manual, so the site offers it as a file.
        source[0] = source[0].replace("](../CHANGELOG.md)", "](path:../CHANGELOG.md)")
        for section in source[0].split("\n## ")[1:]:
            pages = "\n".join(re.findall(r"^- \[.*?\]\((.*?)\.md\)", section, re.MULTILINE))
            heading = section.partition("\n")[0]
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {heading}\n\n{pages}\n```\n"
    if name == "reference":
        source[0] += reference.contents()


def hide_constructor(_app, _kind, name, *_):
    """Show no arguments for the class of a result, which programs never call."""
    return ("", None) if name.removeprefix("latentia.") in _public.RESULTS else None


def setup(app):
    """Write the reference before Sphinx looks for pages."""
    reference.write(Path(app.srcdir) / "reference")
    app.connect("source-read", add_navigation)
    app.connect("autodoc-process-signature", hide_constructor)
