"""The test of containers as they are deployed."""
