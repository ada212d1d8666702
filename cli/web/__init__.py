"""`golf play --web`: a card table in the browser. It needs the `web` extra."""
