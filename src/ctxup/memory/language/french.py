"""The commonest French words."""

from ctxup.memory.language.base import Language


class French(Language):
    stop_words = "avec dans des du est et je le les nous pas pour sur une"
