"""Read conversations from files, and write them back."""
