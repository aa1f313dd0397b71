"""The files of a store: how topics, lessons, the config and `index.md` are read and rendered."""
