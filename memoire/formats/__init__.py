"""Read conversations and tool schemas from files, and write conversations back."""

from memoire.formats.tools import read_tools

__all__ = ["read_tools"]
