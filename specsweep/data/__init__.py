"""What circuits are trained on: made-up targets, users' files, and spectra over their points."""
