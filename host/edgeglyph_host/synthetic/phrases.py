"""What synthetic signs and pages say."""

import functools
import random
import string
from collections.abc import Callable

import wordfreq

LANGUAGE_SHARES = {
    "en": 60, "de": 8, "fr": 8, "es": 5, "it": 3, "pt": 4, "nl": 2, "sv": 2, "da": 3, "nb": 2, "fi": 1, "is": 3,
}  # fmt: skip
ACCENTED = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÐÑÒÓÔÕÖØÙÚÛÜÝÞŒßàáâãäåæçèéêëìíîïðñòóôõöøùúûüýþÿœ"
ALPHABET = "".join(map(chr, range(32, 127))) + ACCENTED + "£€¥°§¿¡«»‘’“”„–—•±×≤≥©®µαβ"

_WORDS_A_LANGUAGE = 40_000
_FORMS = (
    "{n}", "{n}", "{n}", "{year}", "{year}", "({year})", "{year})", "{year};", "{n}.{n}", "0.{n}", "{d}.{d}{d}",
    "{n},{n}", "{n}%", "({n}.{d}%)", "{n}–{n}", "{n}–{n}.", "{n}-{n}", "{n}:{n}", "{n}({d}):{n}–{n}", "[{n}]",
    "[{n},{n}].", "({n})", "{n}/{n}/{year}", "{money}{n}", "{money}{n}.{d}{d}", "{n}{money}", "{n}°", "{d}{d}°C",
    "{n}{unit}", "{n} {sign} {n}", "{letter} {sign} 0.{n}", "({letter} = {n})", "{sign}{n}", "www.{word}.com",
    "https://{word}.org/{word}/{n}", "doi:10.{year}/{word}.{n}", "{word}@{word}.{small}{small}", "{word}_{word}",
    "{word}/{word}", "{word}-{word}", "{word}—{word}", "{word}’s", "{word}'s", "l’{word}", "{word}{d}", "{capital}.",
    "{capital}.{capital}.,", "{capital}{capital},", "{capital}{capital}{capital}", "{capital}{capital}{d}",
    "{capital}{n}", "&", "#{n}", "§ {n}", "et al.,", "e.g.,", "{mark}", "{mark}", "{any}{any}{any}{any}", "{roman}",
    "{roman}.", "I", "–", "•", "{greek}", "{title}{n}", "{title}{n},", "{capital}{d}", "({capital}{d})",
    "{capital}{d}{d}.", "{letter} = {n}", "({letter} {sign} 0.{d}{d})", "{n} {unit}", "{unit}/{unit}", "({roman})",
    "({small})", "{capital}{capital}{capital}s", "({capital}{capital}{capital}),", "{title} {capital}{capital},",
    "{title} {capital},", "{capital}. {capital}.", "{year};{n}:{n}–{n}.", "{n}:{n}-{n}.", "{year}, {n}({d}):{n}-{n}.",
    "DOI 10.{year}/{capital}{n}-{year}", "{word}.{word}.{d}{d}{n}.", "{word}–{word}", "{word}-{word}", "{word}’s",
    "O’{title}", "Mc{title}", "[{n}–{n}].", "[{n}, {n}]", "[{n}],", "–{d}.{n}", "{n}.{d} ({n})", "{title}:", "{d}.",
    "{word}({word});", "{n}-{word}", "{word}*", "{n}{small}", "{d}/{n}", "al., {year};", "/{word}/{small}{n}",
)  # fmt: skip
_WRAPPERS = (
    "({})", "({}", "{})", "{}),", "{}).", "“{}", "{}”", "{},”", "{}.”", "‘{}’", '"{}', '{}"', "«{}»", "„{}“", "¿{}?",
    "¡{}!", "[{}]",
)  # fmt: skip


@functools.cache
def vocabulary(language: str) -> list[str]:
    """The commonest words first."""
    words = (word for word in wordfreq.top_n_list(language, _WORDS_A_LANGUAGE) if word.isalpha())
    return [word for word in words if set(word) <= set(ALPHABET)]


@functools.cache
def _words_with(letter: str) -> list[str]:
    # The lists spell ß as ss, and œ mostly as oe.
    spelling = {"ß": "ss", "œ": "oe"}.get(letter, letter)
    languages = {"ß": ["de"], "œ": ["fr"]}.get(letter, LANGUAGE_SHARES)
    words = [word for language in languages for word in vocabulary(language) if spelling in word[letter == "ß" :]]
    return [word.replace(spelling, letter) for word in words] or [letter]


def choose_language(rng: random.Random) -> str:
    return rng.choices(list(LANGUAGE_SHARES), list(LANGUAGE_SHARES.values()))[0]


def sign_word(rng: random.Random) -> str:
    """One word, in the letter cases that signs use."""
    roll = rng.random()
    if roll < 0.12:
        return _form(rng)
    word = _accented_word(rng) if roll < 0.3 else _word(rng, choose_language(rng), rng.random() ** 0.4)
    word = rng.choice((capitals, capitals, _titled, _titled, str))(word)
    return _punctuated(rng, word) if rng.random() < 0.3 else word


def running_text(rng: random.Random, characters: int) -> str:
    """About this many characters of a book, an article or a table."""
    language, form_share = choose_language(rng), rng.choice((0.03, 0.15, 0.4, 0.7))
    case = rng.choices((str, capitals, _titled), (80, 7, 13))[0]
    words: list[str] = []
    while sum(map(len, words)) + len(words) < characters:
        roll = rng.random()
        word = _accented_word(rng) if roll > 0.95 else _word(rng, language, rng.random())
        word = _titled(word) if rng.random() < 0.12 else case(word)
        words.append(_form(rng) if roll < form_share else _punctuated(rng, word))
    text = " ".join(words)[: characters + 3].rstrip()
    return text + "-" if text[-1].islower() and rng.random() < 0.08 else text


def capitals(word: str) -> str:
    return "".join(letter if letter in "ßÿµαβ" else letter.upper() for letter in word)


def _titled(word: str) -> str:
    return capitals(word[:1]) + word[1:]


def _word(rng: random.Random, language: str, rarity: float) -> str:
    words = vocabulary(language)
    return words[int((len(words) / 4) ** rarity * 4) - 4]


def _accented_word(rng: random.Random) -> str:
    return rng.choice(_words_with(rng.choice(ACCENTED).lower()))


def _punctuated(rng: random.Random, word: str) -> str:
    roll = rng.random()
    if roll < 0.17:
        return word + rng.choice(",,,,,....;;::!?")
    return rng.choice(_WRAPPERS).format(word) if roll < 0.26 else word


def _form(rng: random.Random) -> str:
    fillers: dict[str, Callable[[], str]] = {
        "n": lambda: str(int(10 ** rng.uniform(0, 3.3))),
        "year": lambda: str(rng.randint(1780, 2040)),
        "word": lambda: _word(rng, "en", rng.random() ** 0.5),
        "title": lambda: _titled(_word(rng, "en", rng.random() ** 0.3))[: rng.choice((3, 20))],
        "unit": lambda: rng.choice(("th", "am", "pm", "kg", "ml", "µm", "µl", "µg", "mg", "l", "m", "x", "st")),
        "roman": lambda: rng.choice(("II", "III", "IV", "VI", "VII", "IX", "XI", "i", "ii", "iii", "iv")),
    }
    pools = {
        "d": string.digits, "money": "$£€€¥", "sign": "==<>±±×≤≥+", "letter": "pPnNrFtx", "greek": "αβµ©®",
        "capital": string.ascii_uppercase, "small": string.ascii_lowercase, "any": ALPHABET[1:],
        "mark": string.punctuation + "©®•§°",
    }  # fmt: skip
    parts = string.Formatter().parse(rng.choice(_FORMS))
    return "".join(
        literal + ("" if not name else rng.choice(pools[name]) if name in pools else fillers[name]())
        for literal, name, _, _ in parts
    )
