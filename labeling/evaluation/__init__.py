"""Scoring of model versions on test sets, and the metrics that the dashboards show."""
