"""The search for the best design in a space that is too large to train whole."""
