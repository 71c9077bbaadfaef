"""Users, roles, API tokens and site settings."""
