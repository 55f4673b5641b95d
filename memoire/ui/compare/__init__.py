"""The parts of the Compare and Advice pages."""
