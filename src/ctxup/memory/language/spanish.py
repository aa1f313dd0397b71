"""The commonest Spanish words."""

from ctxup.memory.language.base import Language


class Spanish(Language):
    stop_words = "como con de del el en es la las los para por que un una"
