"""One file for each table, with the commands that change it."""
