"""The operations that write judgments, leases, studies and feedback."""
