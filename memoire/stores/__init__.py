"""Where transcripts are kept. A history stores, and decides nothing."""
