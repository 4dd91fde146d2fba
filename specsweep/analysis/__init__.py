"""Statistics over result folders. Nothing here simulates a circuit."""
