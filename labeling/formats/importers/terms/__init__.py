"""Importing a terms file, which has a row for each meaning."""

REQUIRED_TERM_COLUMNS = ("term", "meaning")
MENTION_RULE_COLUMNS = ("aliases", "excluded_phrases", "meanings_complete")
OPTIONAL_TERM_COLUMNS = (
    "description",
    "seed_phrases",
    "target",
    "category",
    "language",
    "link",
    "spellings",
    "query_templates",
    *MENTION_RULE_COLUMNS,
    "status",
    "former_names",
)
