"""Reports on whole stores: `ctxup memory check` and `ctxup memory log`."""
