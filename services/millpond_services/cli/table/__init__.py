"""What is made from the operation table. It lies apart because every file beside `main` loads with each command."""
