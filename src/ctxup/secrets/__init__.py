"""Recognises, masks, stores and binds every key and secret.

A *key* is an API key that ctxup signs in with. A *secret* is a value that `secure` or `--secret` took out of an entry.

    recognition     what looks like a secret, and `mask`
    prose           what is a secret in a note, and what is only talk of one
    known           the stored keys and secrets, whatever they look like
    origins         which URLs count as the same server
    vault           storage, in the keyring (`os_keyring`) or in a private file
    store           the keys, each bound to its origins; commands pass one around as an `api_key.Key`
    server_secrets  the secrets, each bound to a command or an origin
    write_guard     what the engine may write to a file that git can reach
"""
