"""Text processing that training and prediction share: mentions, tokens, hashes, duplicates and clusters."""
