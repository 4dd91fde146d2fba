"""Circuits from and to PennyLane."""
