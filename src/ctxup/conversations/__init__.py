"""Reads the conversations that editors have written to disk. Enter through `open_history()` in `history.py`.

    recall, tool          what hooks say; the replies of the `read_conversations` tool
    switch, check         what setup does when the setting changes; what doctor checks
    history               the front door: one repository's conversations, from the index and the transcripts
    handoff               summarises a conversation for the next agent
    indexing, search      brings the index up to date; answers a query from it
    index                 the private SQLite file, and all of its SQL
    sources, readers      finds transcripts; turns each editor's into the model
    locations             where each editor keeps its transcripts, and how it resumes one
    model, privacy        conversations and their entries; masking and quoting

Hooks import most of this, so it avoids `dataclasses` and the editors' adapters.
"""
