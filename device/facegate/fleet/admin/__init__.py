"""Operations and queries that span a site's doors, for the commands, the console and the API."""
