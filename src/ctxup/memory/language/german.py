"""The commonest German words."""

from ctxup.memory.language.base import Language


class German(Language):
    stop_words = "das dem den der die ein eine fur ich ist mit nicht und von wie wir zu"
