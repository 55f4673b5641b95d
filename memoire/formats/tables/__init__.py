"""Read conversations from CSV and other tables, and write CSV."""
