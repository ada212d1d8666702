"""Pictures of a table, as text and as pixels. None of it needs a display."""
