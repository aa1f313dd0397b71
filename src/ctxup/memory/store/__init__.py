"""One store: where it is, and how its topics are read, checked, written and backed up."""
