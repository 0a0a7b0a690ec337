"""MCP: one tool for each operation. Only `server` imports the SDK."""
