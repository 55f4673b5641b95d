"""Read conversations from JSON: other tools' exports, and plain lists of messages."""
