"""Comparing the texts of plates."""

from difflib import SequenceMatcher

from edgeglyph.readers.plates.decoding import merge_twins
from edgeglyph.readers.plates.patterns import fold

# People type Russian, Ukrainian, Bulgarian and Greek plates in their own alphabet. Its letters there look Latin.
_LOOK_LATIN = str.maketrans(
    "\u0410\u0412\u0415\u0406\u041a\u041c\u041d\u041e\u0420\u0421\u0422\u0423\u0425"
    "\u0391\u0392\u0395\u0396\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a5\u03a7",
    "ABEIKMHOPCTYXABEZHIKMNOPTYX",
)


def plate_key(text: str) -> str:
    """What two spellings of one plate have in common: capitals without accents, digits, and 0 for O."""
    return "".join(filter(str.isalnum, fold(text))).translate(_LOOK_LATIN).replace("O", "0")


def one_apart(first: str, second: str) -> bool:
    """Whether changing, adding or dropping exactly one character turns one text into the other."""
    if first == second or abs(len(first) - len(second)) > 1:
        return False
    shorter, longer = sorted((first, second), key=len)
    same = next((index for index, character in enumerate(shorter) if character != longer[index]), len(shorter))
    return shorter[same + (len(shorter) == len(longer)) :] == longer[same + 1 :]


def alike(first: str, second: str) -> bool:
    """Whether these could be two reads of one plate, of which one may be poor or partly hidden."""
    first, second = merge_twins(first), merge_twins(second)
    if first == second:
        return True
    shared = sum(block.size for block in SequenceMatcher(None, first, second).get_matching_blocks())
    return shared >= max(2, 0.6 * min(len(first), len(second)))
