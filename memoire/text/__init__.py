"""Plain text: count its tokens, tell its language, decode it, and mark it as a block."""
