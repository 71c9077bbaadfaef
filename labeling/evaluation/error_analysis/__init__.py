"""The data of the dashboard "What should we fix?": which terms cause errors, why, and for which providers."""
