"""The presentation of evaluation results as tables, charts and saved reports, for both the pages and the API."""
