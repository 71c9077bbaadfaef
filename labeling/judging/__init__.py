"""Editorial judging: studies, the queue of contexts, judgments, and the labels that follow from them."""
