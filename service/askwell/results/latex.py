"""The dashboard as LaTeX tables that fit an article's page and need only `booktabs`."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from math import ceil

from askwell.results.replies import Dashboard
from askwell.results.report import Section, sections
from askwell.results.wording import NOTHING, shortened

# Widths are in digits of \footnotesize, on the 345pt line of a 10pt article.
_LINE_WIDTH = 80.0
_COLUMN_GAP = 1.45
_LONGEST_UNBROKEN_WORD = 15.0
_LINES_IN_A_FLOAT = 46
_PENDING_FLOATS = 12

_SYMBOLS = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"²": r"\textsuperscript{2}", "±": r"$\pm$", NOTHING: "--", "*": "{*}", '"': "''"}
    | {"—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "−": "$-$", "×": r"$\times$"}
    | {"≤": r"$\leq$", "≥": r"$\geq$", "→": r"$\to$", "°": r"$^\circ$", "€": r"\texteuro{}"}
    | {"ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "£": r"\pounds{}"}
    | {"ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}", "ς": r"$\varsigma$"}
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
    | {
        letter: f"$\\{name}$"
        for letter, name in zip(
            "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
            re.findall(
                r"\w+",
                "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho "
                "sigma tau upsilon phi chi psi omega "
                "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
            ),
            strict=True,
        )
    }
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)


def latex(board: Dashboard, kind: str = "ranking", method: str | None = None) -> str:
    """The dashboard's `sections` as LaTeX source."""
    floats = [one for section in sections(board, kind, method) for one in _floats(section)]
    # LaTeX gives up when too many floats wait for a page.
    for position in range(_PENDING_FLOATS, len(floats), _PENDING_FLOATS):
        floats[position] = "\\clearpage\n" + floats[position]
    return "\n".join(floats)


def _floats(section: Section) -> Iterator[str]:
    """One table, in as many parts as it takes to fit each on a page."""
    natural = _natural_widths(section)
    header = section.header
    if is_turned := section.may_turn_header and sum(natural) > _room(natural):
        section = section._replace(header=[header[0], *["0"] * (len(header) - 1)])
        natural = _natural_widths(section)
    widths = _column_widths(section, natural)
    wraps = [width < needed for width, needed in zip(widths, natural, strict=True)]
    columns = list(zip(section.alignment, widths, wraps, strict=True))
    layout = "".join(
        rf"p{{{width / _LINE_WIDTH:.3f}\linewidth}}" if is_wrapped else side
        for side, width, is_wrapped in columns
    )

    def line(cells: Sequence[str], is_header: bool = False, bold: Container[int] = ()) -> str:
        written = []
        for cell, (side, width, is_wrapped) in zip(cells, columns, strict=True):
            if is_header and is_turned and side == "r":
                written.append(rf"\rotatebox{{90}}{{{_escaped(shortened(cell, 24))}}}")
            elif is_wrapped:
                ragged = r"\raggedleft" if side == "r" else r"\raggedright"
                written.append(f"{ragged} {_breakable(cell, width)}")
            elif is_header and _width(cell) > width:
                stacked = r"\\".join(map(_escaped, _wrapped(cell, width)))
                written.append(rf"\shortstack[{side}]{{{stacked}}}")
            else:
                written.append(_escaped(cell))
        written = [rf"\bfseries {one}" if at in bold else one for at, one in enumerate(written)]
        return " & ".join(written) + (r" \tabularnewline" if wraps[-1] else r" \\")

    caption, remarks = f"{section.title}. {section.sentence}", [*section.notes, section.caption]
    used = sum(ceil(1.25 * _width(text) / _LINE_WIDTH) for text in (caption, *remarks))
    parts: list[list[str]] = [[]]
    for at, row in enumerate(section.rows):
        height = max(len(_wrapped(cell, width)) for cell, width in zip(row, widths, strict=True))
        if parts[-1] and used + height > _LINES_IN_A_FLOAT:
            parts.append([])
            used = 0
        parts[-1].append(line(row, bold=section.best_in(at)))
        used += height
    for rows in parts:
        yield "\n".join(
            [
                r"\begin{table}",
                r"\centering\footnotesize\sloppy\setlength{\tabcolsep}{3pt}",
                *[r"\providecommand{\rotatebox}[2]{#2} % Load graphicx to turn the headings."]
                * is_turned,
                rf"\caption{{{_breakable(caption.strip(), 2 * _LONGEST_UNBROKEN_WORD)}}}",
                rf"\begin{{tabular}}{{@{{}}{layout}@{{}}}}",
                *(r"\toprule", line(header, is_header=True), r"\midrule"),
                *(*rows, r"\bottomrule", r"\end{tabular}\par\smallskip\raggedright"),
                *(rf"{_breakable(text, 2 * _LONGEST_UNBROKEN_WORD)}\par" for text in remarks),
                "\\end{table}\n",
            ]
        )
        caption, remarks = f"{section.title}, continued.", []


def _natural_widths(section: Section) -> list[float]:
    return [max(map(_width, column)) for column in zip(*_body(section), strict=True)]


def _room(columns: Sequence[float]) -> float:
    return _LINE_WIDTH - _COLUMN_GAP * (len(columns) - 1)


def _body(section: Section) -> list[list[str]]:
    """The rows, and each heading's longest word: headings wrap before anything else does."""
    return [[max(title.split(), key=_width) for title in section.header], *section.rows]


def _column_widths(section: Section, natural: list[float]) -> list[float]:
    """The natural widths if they fit. Else each gets its longest word, and a share of the rest."""
    room = _room(natural)
    if sum(natural) <= room:
        return natural
    least = [
        min(max(map(_width, _words(" ".join(column)))), _LONGEST_UNBROKEN_WORD)
        for column in zip(*_body(section), strict=True)
    ]
    sides = zip(section.alignment, least, natural, strict=True)
    whole_numbers = [high if side == "r" else low for side, low, high in sides]
    if sum(whole_numbers) <= room:
        least = whole_numbers
    if sum(least) > room:
        return [width * room / sum(least) for width in least]
    share = (room - sum(least)) / (sum(natural) - sum(least))
    return [low + share * (high - low) for low, high in zip(least, natural, strict=True)]


def _words(text: str) -> list[str]:
    """The pieces between which a line may break. Each keeps the space that follows it."""
    return re.findall(r"±?[^\s±_=]*[_=]?\s*", text)


def _wrapped(text: str, width: float) -> list[str]:
    """The lines of `text` in a column, breaking a word only where it is wider than that."""
    lines = [""]
    for word in _words(text):
        for piece in [word] if _width(word) <= width else word:
            if lines[-1] and _width(lines[-1] + piece) > width:
                lines.append("")
            lines[-1] += piece
    return [one.strip() for one in lines]


def _breakable(text: str, width: float) -> str:
    """Escaped, with the places marked at which a line of that width may break."""
    pieces: list[str] = []
    text = re.sub(r"(?<!\S)'", "‘", text)
    for word in filter(None, _words(unicodedata.normalize("NFC", text))):
        pieces += [word] if _width(word) <= width else word
    marked = (_escaped(one) + ("" if one[-1].isspace() else r"\allowbreak{}") for one in pieces)
    return "".join(marked).removesuffix(r"\allowbreak{}")


def _width(text: str) -> float:
    """A little more than `text` takes, in digits."""

    def of(character: str) -> float:
        if character in " .,:;'()[]ijlft":
            return 0.8
        if character in "MWmw%@&#+=<>±" or not character.isascii():
            return 8.5 if "[U+" in _escaped(character) else 1.1 if character == NOTHING else 2.1
        return 1.6 if character.isupper() else 1.0 if character.isdigit() else 1.08

    return sum(map(of, text.strip()))


def _escaped(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isspace() or unicodedata.category(character).startswith("C"):
        return " "
    if character.isascii():
        return character
    decomposed = unicodedata.normalize("NFKD", character)
    base, marks = decomposed[0], decomposed[1:]
    if not (base.isascii() or base in _SYMBOLS) or not all(
        mark in _ACCENTS or mark.isascii() for mark in marks
    ):
        # pdfLaTeX has no glyph for it, and XeLaTeX and LuaLaTeX take it as it is.
        return rf"\ifdefined\Umathcode {character}\else[U+{ord(character):04X}]\fi{{}}"
    written = _character(base)
    for mark in marks:
        written = (
            f"\\{_ACCENTS[mark]}{{{written}}}" if mark in _ACCENTS else written + _character(mark)
        )
    return written
