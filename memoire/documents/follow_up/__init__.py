"""From a follow-up to a question that can be searched alone."""
