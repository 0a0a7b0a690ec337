"""Exchange of records with other engines."""
