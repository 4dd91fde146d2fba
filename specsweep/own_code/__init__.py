"""Users' own Python: loading it, naming it by its code, and blaming its lines for its errors."""
