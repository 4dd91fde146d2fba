"""The tables that people read: what each shows, and how it is printed or saved."""
