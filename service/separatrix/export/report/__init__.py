"""A model as one HTML file for a reviewer. `document.py` fills the templates, and `charts.py` places the marks."""
