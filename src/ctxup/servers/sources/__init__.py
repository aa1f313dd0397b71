"""Where a server to add can come from: a pasted snippet or a registry."""
