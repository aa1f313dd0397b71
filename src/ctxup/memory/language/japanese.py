"""Japanese grammar, which is written in hiragana, and the commonest words in talk about software."""

from ctxup.memory.language.base import Language


class Japanese(Language):
    particles = "".join(map(chr, range(0x3041, 0x30A0)))
    very_common_words = "修正"
