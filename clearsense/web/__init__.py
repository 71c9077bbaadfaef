"""The HTML pages. Each view parses the request, calls one service in `labeling` and renders a template."""
