"""Read-only summaries of terms: each one's stage, verdict and next action, and counts of its data."""
