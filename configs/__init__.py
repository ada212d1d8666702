"""The training configs that `golf train` knows by name."""
