"""Tests and normal forms for single cells: missing values, numbers, dates and class names."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

NO_VALUE = frozenset(
    {"", "?", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "\\n"}
)
"""Missing in any column, in lower case."""
NO_CATEGORY = frozenset({"na", "n/a", "nan", "null", "<na>"})
"""Missing among features, though a class may be called so."""
NO_NUMBER = (
    NO_VALUE | NO_CATEGORY | {"none", "nil", "nat", "n.a.", "missing", ".", "-", "--", "–", "—"}
)

YES = frozenset({"1", "1.0", "true", "yes", "y"})
NO = frozenset({"0", "0.0", "false", "no", "n"})

CURRENCY_SIGNS = "$¢£¥฿\u20a0-\u20bf￥"
_NUMBER = re.compile(
    rf"[-+−–(－]?[{CURRENCY_SIGNS}]? ?[-(]?(\d[\d.,'’\s．]*|[.,]\d+)([eE][-+]?\d+)?"
    rf"\s?[%{CURRENCY_SIGNS}]?[-)]?|[-+]?(?i:inf|infinity)|[{CURRENCY_SIGNS}] *-"
)
TIME = (
    r"(?:(?P<days>\d+) days?,? )?(?P<hours>\d+):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>\d\d(?:\.\d+)?))?(?: ?(?P<half>[AaPp])[Mm])?"
)
"""A time of day, or a duration."""
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?i)([a-z]{{3,9}}, )?(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{4}}-[01]\d"
    r"|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일]"
    rf"|\d\d?[-/]\d\d?[-/](\d{{4}}|\d\d)|\d\d?\.\d\d?\.(\d{{4}}|\d\d)"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} (\d\d?,? )?\d{{4}})"
    r"(,?[ T]\d\d?:\d\d[\d:.]*( ?[ap]m)?( ?(z|utc|gmt|[-+][\d:]+))?)?"
    rf"|{TIME}"
)
_LETTER_OR_GENOTYPE = re.compile(r"(?i).|(([a-z])\2)+")


def is_missing(cell: str) -> bool:
    return len(cell) < 9 and cell.lower() in NO_NUMBER


def looks_numeric(cell: str) -> bool:
    return len(cell) < 64 and _NUMBER.fullmatch(cell) is not None


def looks_like_date(cell: str) -> bool:
    return len(cell) < 64 and _DATE.fullmatch(cell) is not None


def storable(text: str) -> str:
    """Without NUL, which Postgres cannot store, and with `?` for half of a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


def tidied(spelling: str) -> str:
    """Equal for `not spam`, `not_spam` and `not  spam.`."""
    word = unicodedata.normalize("NFKC", spelling).replace("\u200b", "").replace("_", " ")
    return " ".join(word.split()).removesuffix(".") or spelling


def folded(spelling: str) -> str:
    """As `tidied`, and in one case; but `a` differs from `A`, and `Aa` from `aa`."""
    word = tidied(spelling)
    return word if _LETTER_OR_GENOTYPE.fullmatch(word) else word.casefold()


def class_key(name: str) -> str:
    """Equal for the ways in which another file may write one class, such as `1` and `1.0`."""
    return folded(name.removesuffix(".0"))


def without(strings: pa.Array, spellings: frozenset[str]) -> pa.Array:
    """With null in place of some spellings, whatever their case."""
    heads = pc.ascii_lower(pc.utf8_slice_codeunits(strings, 0, 1 + max(map(len, spellings))))
    is_listed = pc.is_in(heads, pa.array(sorted(spellings), strings.type))
    return pc.if_else(is_listed, None, strings) if pc.any(is_listed).as_py() else strings


def normalized(strings: pa.Array, *, loosely: bool) -> pa.Array:
    """With one spelling for each accent; `loosely`, also for full-width forms and ligatures."""
    is_other = pc.invert(pc.string_is_ascii(strings)).fill_null(False)
    others = [
        unicodedata.normalize("NFKC" if loosely else "NFC", text)
        for text in strings.filter(is_other).to_pylist()
    ]
    return pc.replace_with_mask(strings, is_other, pa.array(others, strings.type))
