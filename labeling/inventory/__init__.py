"""The sense inventory: terms with their meanings, seed phrases and query templates."""
