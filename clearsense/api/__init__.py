"""The REST API. Each view parses the request, calls one service in `labeling` and builds the response."""
