"""The languages that the memory has words for."""

from ctxup.memory.language.chinese import Chinese
from ctxup.memory.language.english import English
from ctxup.memory.language.french import French
from ctxup.memory.language.german import German
from ctxup.memory.language.japanese import Japanese
from ctxup.memory.language.portuguese import Portuguese
from ctxup.memory.language.spanish import Spanish

LANGUAGES = (English, Portuguese, Spanish, French, German, Chinese, Japanese)
