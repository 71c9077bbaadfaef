"""All network access of jobs: the web crawler, the clients of JSON services, and the Curlie directory."""
