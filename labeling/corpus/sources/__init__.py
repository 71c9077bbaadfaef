"""Sources of documents: the plugin interface, the registry and the four built-in sources."""
