"""Read conversations and tool schemas from files, and write conversations back."""
