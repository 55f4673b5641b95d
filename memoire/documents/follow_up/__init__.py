"""A follow-up and the conversation go in; a query for the search comes out. Start at step.py."""
