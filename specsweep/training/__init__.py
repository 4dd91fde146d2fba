"""Targets, optimisers and the one training loop."""
