"""Background jobs: their database rows, how workers claim them, and how they recover from a failed worker."""
