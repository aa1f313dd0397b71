"""What every layer shares: errors, the host, files, locks, git and how settings are declared."""
