"""Who may make a request: sessions, limits on guessing, permissions and the request guard."""
