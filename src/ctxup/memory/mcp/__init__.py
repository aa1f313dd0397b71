"""The MCP server: its tools, their replies, and the stdio and HTTP transports."""
