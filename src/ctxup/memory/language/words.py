"""Turns text in any script into search terms. Topics and queries go through the same steps.

Scripts that are written without spaces are indexed one character at a time and searched as overlapping pairs, which
needs no dictionary.
"""

import re

from ctxup.memory.language.registry import LANGUAGES

# The share of ordinary notes in which a word of each kind is expected.
VERY_COMMON_SHARE, EVERYDAY_SHARE, RARE_SHARE = 0.2, 0.04, 0.003
# These apply to every text. The others need to be recognised first, in `stemming.py`.
_UNSTEMMED = [language for language in LANGUAGES if not language.stemmer]
STOP_WORDS = frozenset(" ".join(language.stop_words for language in _UNSTEMMED).split())
_VERY_COMMON = frozenset(" ".join(language.very_common_words for language in _UNSTEMMED).split())
_EVERYDAY = frozenset(" ".join(language.everyday_words for language in _UNSTEMMED).split())
_PARTICLES = "".join(language.particles for language in LANGUAGES)
_ENDINGS = tuple(ending for language in LANGUAGES for ending in language.endings)
_UNSPACED = (
    (0x0E00, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x9FFF),  # Kana and Han
    (0xAC00, 0xD7A3),  # Hangul, whose particles attach to the word
    (0x20000, 0x323AF),  # Rarer Han
)
# Accents, Hebrew and Arabic vowel points, and variation selectors: writers put them in or leave them out.
_OPTIONAL_MARKS = ((0x0300, 0x036F), (0x0591, 0x05C7), (0x064B, 0x065F), (0xFE00, 0xFE0F))
_ASCII = "".join(chr(code).lower() if chr(code).isalnum() else " " for code in range(128))


def is_unspaced(character: str) -> bool:
    """Whether the character belongs to a script that does not put spaces between words."""
    code = ord(character)
    return code >= 0x0E00 and any(low <= code <= high for low, high in _UNSPACED)


class _Folding(dict[int, str]):
    """A `str.translate` table that computes each character's entry when it is first needed."""

    def __missing__(self, code: int) -> str:
        from unicodedata import category, normalize

        character = chr(code)
        kind = category(character)
        if kind == "Cf" and code != 0x200B:
            folded = ""
        elif kind == "So" or (is_unspaced(character) and kind[0] in "LMN"):
            folded = f" {character} "
        elif kind[0] in "LMN":
            parts = normalize("NFD", character.casefold().replace("\u0131", "i"))
            folded = "".join(p for p in parts if not any(a <= ord(p) <= b for a, b in _OPTIONAL_MARKS))
        else:
            folded = " "
        self[code] = folded
        return folded


_FOLDING = _Folding()


def fold(text: str) -> str:
    """Returns the text in lower case, without accents, and with spaces in place of punctuation."""
    if text.isascii():
        return text.translate(_ASCII)
    from unicodedata import normalize

    return normalize("NFKC", text).translate(_FOLDING)


def unaccented(text: str) -> str:
    """Returns the text in lower case and without accents. Unlike `fold`, it keeps the punctuation."""
    if text.isascii():
        return text.lower()
    from unicodedata import combining, normalize

    letters = normalize("NFD", text.lower().replace("\u2019", "'"))
    return "".join(letter for letter in letters if not combining(letter))


def spell_symbols(text: str) -> str:
    """Spells out the symbols that are part of a name, so that C, C++ and C# stay three words after folding."""
    if "++" in text:
        text = re.sub(r"(?<=[A-Za-z])\+\+", "pp ", text)
    if "#" in text and any(name in text for name in ("C#", "c#", "F#", "f#")):
        text = re.sub(r"(?<=\b[CcFf])#", "sharp ", text)
    return text


def searchable(text: str) -> str:
    """Returns what is indexed for a text: its words, and the parts of its camelCase names."""
    names = [word for word in re.findall("[A-Za-z]+", text) if not (word[1:].islower() or word.isupper())]
    return fold(f"{spell_symbols(text)} {re.sub('(?<=[a-z])(?=[A-Z])', ' ', ' '.join(names))}")


def terms(text: str, *, keep_stop_words: bool = False) -> list[str]:
    """Returns a text's distinct terms in order: words, and pairs of unspaced characters joined by a space."""
    found: list[str] = []
    for piece in spell_symbols(text).split():
        previous, paired = "", False
        for word in [*fold(piece).split(), ""]:
            unspaced = len(word) == 1 and is_unspaced(word)
            if previous and unspaced:
                found.append(f"{previous} {word}")
            elif previous and not paired:
                found.append(previous)
            if word and not unspaced and (keep_stop_words or word not in STOP_WORDS):
                found.append(word)
            previous, paired = (word, bool(previous)) if unspaced else ("", False)
    return list(dict.fromkeys(found))


def root(term: str) -> str:
    """Removes the likely ending from a non-English word, since SQLite can stem only English."""
    return term if term.isascii() or len(term) < 5 else term[: max(4, len(term) - 2)]


def spellings(term: str) -> tuple[str, ...]:
    """Returns the forms to search for if SQLite's stemmer would keep them apart, and otherwise nothing."""
    # Porter's stemmer gives "deploi" for deploy, but "deploy" for deployment.
    if "y" in term and (verb := re.fullmatch(r"([a-z]+[aeo]y)(?:s|ed|ing|ments?)?", term)):
        return verb[1], f"{verb[1]}ment"
    return ()


def is_grammar(term: str) -> bool:
    """Whether a term is a pair of characters that includes a particle, and so carries little meaning."""
    return " " in term and any(character in _PARTICLES for character in term.split())


def base_forms(word: str) -> set[str]:
    """Returns the word, and each word that it could be an inflection of."""
    forms = {word}
    for ending, replacement in _ENDINGS:
        if word.endswith(ending) and len(base := word.removesuffix(ending) + replacement) > 2:
            forms.add(base)
            if base[-1] == base[-2]:
                forms.add(base[:-1])
    return forms


def expected_share(term: str) -> float:
    """Returns the share of ordinary notes that would have this term by chance.

    A large store shows by itself which words are common. One of five topics cannot, so ranking starts from this.
    """
    forms = base_forms(term.replace(" ", ""))
    if not forms.isdisjoint(_VERY_COMMON):
        return VERY_COMMON_SHARE
    # Two Han characters or Hangul syllables are often a word; two kana or Thai letters are a piece of one.
    if not forms.isdisjoint(_EVERYDAY) or (is_unspaced(term[0]) and term[0] < "\u3400"):
        return EVERYDAY_SHARE
    return RARE_SHARE
