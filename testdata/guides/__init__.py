"""The test of the guides in docs/guides."""
