"""The check and resolve steps of the commands that manage servers, one module for each."""
