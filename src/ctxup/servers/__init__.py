"""MCP servers, a provider's or anybody else's: their model, the inventory of entries, and the entry builder."""
