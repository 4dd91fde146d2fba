"""Classical models, which train in the same sweeps as circuits."""
