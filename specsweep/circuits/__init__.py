"""What a circuit is, how the built-in ones are made, and what follows from their gates."""
