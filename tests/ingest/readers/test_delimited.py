import pytest

from askwell.errors import InvalidInput

ROWS = [
    ["size", "weight", "note", "label"],
    ["1.5", "-2000.25", "a café, so nice", "cat"],
    ["2.5", "30.5", 'she said "no" twice', "dog"],
    ["3", "4100", "one more small note", "cat"],
    ["4.25", "7", "the last of them", "dog"],
]


def written(rows=ROWS, delimiter=",", end="\n", pad=""):
    def field(cell):
        needs_quotes = delimiter in cell or '"' in cell
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    return "".join((delimiter + pad).join(map(field, row)) + end for row in rows)


def with_decimal_commas(rows):
    return [[cell.replace(".", ",").replace("2000", "2.000") for cell in row] for row in rows]


CLEAN = written()
SAVED_AS = {
    "windows line ends": written(end="\r\n"),
    "old mac line ends": written(end="\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no final line end": CLEAN.rstrip(),
    "tabs": written(delimiter="\t"),
    "pipes": written(delimiter="|"),
    "semicolons and decimal commas": written(with_decimal_commas(ROWS), ";"),
    "quoted decimal commas": written(with_decimal_commas(ROWS)),
    "spaces after commas": written(pad=" "),
    "aligned with spaces": written(pad="    "),
    "spaces around values": written([[f" {cell}\xa0" for cell in row] for row in ROWS]),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": written(delimiter="\t", end="\r\n").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "title": "Pets in 2024\n\n" + CLEAN,
    "long preamble": "A line of the preamble\n" * 15 + CLEAN,
    "padded title": "Pets,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nBy,Ann\n" + CLEAN,
    "comments": "# one, two\n# three\n" + CLEAN,
    "excel's separator line": "sep=;\n" + written(delimiter=";"),
    "groups over the header": "Body,,Other,\n" + CLEAN,
    "units": written([ROWS[0], ["cm", "g", "", ""], *ROWS[1:]]),
    "totals": CLEAN + "Total,2137.25,,\n",
    "footnote": CLEAN + "\nSource: the vet\n",
    "blank rows": written([*ROWS[:2], [], ["  "], ["", "", "", ""], *ROWS[2:], [], []]),
    "trailing separators": written([[*row, "", ""] for row in ROWS]),
    "empty first column": written([["", *row] for row in ROWS]),
    "pandas index": written([[str(at - 1) if at else "", *row] for at, row in enumerate(ROWS)]),
    "joined files": written([*ROWS[:3], ROWS[0], *ROWS[3:]]),
    "code fence": f"```csv\n{CLEAN}```\n",
    "accountants": CLEAN.replace("-2000.25", '"($2,000.25)"').replace("4100", '"$4,100"'),
    "typeset": CLEAN.replace("-2000.25", "−2\u202f000.25").replace("4100", "４１００"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, way):
    saved = read(SAVED_AS[way])
    assert saved.features["size"] == [1.5, 2.5, 3, 4.25]
    assert saved.features["weight"] == [-2000.25, 30.5, 4100, 7]
    assert saved.features["café"] == [1, 0, 0, 0]
    assert saved.features["twice"] == [0, 1, 0, 0]
    assert len(saved.features) == 18
    assert saved.labels == ["cat", "dog", "cat", "dog"]
    assert saved.table.num_rows == 4


def test_a_trailing_separator_shifts_nothing(read):
    found = read("u,v,y / 10,20,cat, / 30,40,dog,")
    assert found.features == {"u": [10, 30], "v": [20, 40]}
    assert found.labels == ["cat", "dog"]


@pytest.mark.parametrize("after", ["more,cat", 'more,cat / "a, b",dog', "more,cat / " * 2000])
def test_an_unclosed_quote_is_refused_with_its_line(read, after):
    with pytest.raises(InvalidInput, match=r"line 3 opens a quote.*quote=none"):
        read(f't,y / fine,cat / "open,dog / {after}')


@pytest.mark.parametrize("later", ["plain words here", 'it is 12"', '"Hi" she said'])
def test_quote_marks_in_a_tab_separated_file_swallow_no_row(read, later):
    found = read(
        f'ham\tsee you at noon / spam\t"win a prize now / ham\t{later} / spam\tcall us today'
    )
    assert found.labels == ["ham", "spam", "ham", "spam"]
    assert found.table["column1"][1].as_py() == '"win a prize now'


def test_quote_marks_can_be_declared_ordinary(read):
    assert read('t,y / fine,cat / "open,dog / more,cat', quote="none").description.rows == 3


def test_quote_marks_may_follow_a_backslash(read):
    content = 'text,y / "say \\"hi\\", then go",a / "go now",b'
    with pytest.raises(InvalidInput, match="escape=backslash"):
        read(content)
    assert read(content, escape="backslash").table["text"][0].as_py() == 'say "hi", then go'


def test_rows_that_resemble_remarks_or_units_are_kept(read):
    assert read("#one is a tag / #two is a tag too / #three as well").description.rows == 3
    assert read("a,y / lost,rare / 1.5,x / 2.5,z / 3.5,x").description.rows == 4


def test_most_rows_may_stop_before_their_label(read):
    found = read("text\tlabel / one is here\ta / two is here\tb" + " / no label here" * 9)
    assert found.labels == ["a", "b", *[None] * 9]


def test_messages_count_lines_past_titles_blanks_and_quoted_breaks(read):
    rows = 'A title /  / text,x,y / "two / lines",1,a /  / ' + "t,2.5,b / t,3.5,a / " * 6
    assert "'oops' in line 19" in read(rows + "t,oops,a").warnings


@pytest.mark.parametrize("rows_above", [2, 1000])
@pytest.mark.parametrize("extra", ["7", "7,8,9"])
def test_a_row_with_too_many_fields_is_refused_with_its_line(read, rows_above, extra):
    with pytest.raises(InvalidInput, match=f"line {rows_above + 2} has"):
        read("a,b,y / " + "1,2,cat / " * rows_above + f"3,4,dog,{extra} / 5,6,dog")


def test_a_header_that_is_short_of_every_row_is_refused(read):
    with pytest.raises(InvalidInput, match="line 2 has more fields than the header"):
        read("a,b,y / r1,1,2,cat / r2,3,4,dog / r3,5,6,cat")


def test_a_short_row_is_kept_and_named(read):
    found = read("a,b,y / 1,2,cat / 3,4 / 5,6,dog")
    assert found.labels == ["cat", None, "dog"]
    assert "too few fields: 1, first in line 3" in found.warnings


@pytest.mark.parametrize(
    ("content", "has_header", "rows"),
    [
        ("1,2,0 / 3,4,1 / 5,6,0", False, 3),
        ("39, State, ?, <=50K / 50, Self, 13, >50K / 38, State, 9, <=50K", False, 3),
        ("?,2,cat / 3,4,dog / 5,6,cat", False, 3),
        ("1.5,2, / 3,4,dog / 5,6,cat", False, 3),
        ("spam\tWin a prize / ham\tSee you soon / ham\tOn my way / spam\tCall us now", False, 4),
        ("rare\tIs this the only one of them? / a\tSee you soon / a\tOn my way", False, 3),
        ("red,big,yes / blue,small,no / red,small,yes / blue,big,no", False, 4),
        ("hue,bulk,edible / blue,small,no / red,small,yes / blue,big,no", True, 3),
        ("v1,v2 / ham,See you soon / spam,Call us now / ham,On my way", True, 3),
        ("0,1,2,3 / 0.5,1.5,2.5,0 / 1.5,0.5,3.5,1", True, 2),
        ("kind,400,410 / oak,0.5,0.1 / elm,0.2,0.3 / oak,0.4,0.2 / elm,0.3,0.9", True, 4),
        ("# a,b,y / 1,2,0 / 3,4,1", True, 2),
        ("  1.5   2  0 /  13.5  40  1 /   5.0   6  0", False, 3),
    ],
)
def test_a_header_is_told_from_a_first_row(read, content, has_header, rows):
    description = read(content).description
    assert (description.reading.header, description.rows) == (has_header, rows)


def test_hints_override_the_layout(read):
    found = read("junk;more / 1:2:0 / 3:4:1 / 5:6:0", skip="1", delimiter=":", header="true")
    assert found.features == {"1": [3, 5], "2": [4, 6]}


def test_repeated_and_empty_names_are_told_apart(read):
    found = read("a,a,,y / 1.5,2,3,cat / 4,5,6,dog")
    assert found.features == {"a": [1.5, 4], "a (2)": [2, 5], "column2": [3, 6]}


@pytest.mark.parametrize(
    "content",
    [
        "text / Hello, how are you / Fine / Well, well, well",
        "text / Hello, how are you / Fine, thank you / Well, that is good",
        "Hello, how are you all / I am fine, as you can see, thanks / That is very good to hear",
        'text / "Hello, how are you" / Fine / "Well, well"',
    ],
)
def test_one_column_of_prose_is_not_cut_at_its_commas(read, content):
    found = read(content)
    assert list(found.types.values()) == ["text"]
    assert (found.description.rows, found.description.task) == (3, None)


def test_a_huge_field_is_read(read):
    found = read(f'text,y / "{"many words " * 300_000}",a / a few words,b')
    assert found.features["many"] == [300_000, 0]


def test_the_encoding_is_found_from_a_letter_far_down(read):
    content = "text,y\n" + f"{'plain words ' * 100},a\n" * 1000 + "un café noir,b\n"
    found = read(content.encode("cp1252"))
    assert found.features["café"][-1] == 1
    assert "cp1252" in found.warnings


@pytest.mark.parametrize(
    ("encoding", "text", "word"),
    [
        ("cp1251", "сегодня хорошая погода, как дела", "погода"),
        ("shift_jis", "今日は天気がいいです、明日は雨が降るでしょう", "天気"),
        ("gbk", "今天天气很好，明天可能会下雨", "天气"),
    ],
)
def test_other_encodings_are_asked_for_rather_than_guessed(read, encoding, text, word):
    content = ("text;y\n" + f"{text};a\n{text} {word};b\n" * 5).encode(encoding)
    with pytest.raises(InvalidInput, match="encoding"):
        read(content)
    assert read(content, encoding=encoding).features[word] == [1, 2] * 5


def test_a_wrong_encoding_is_refused_with_the_line(read):
    with pytest.raises(InvalidInput, match="encoding: line 3 is not utf-8"):
        read("a,y\n1,x\n2,é\n".encode("cp1252"), encoding="utf8")


@pytest.mark.parametrize("content", ["", " /  / ", "a,b,y", "a,b,y / ,,"])
def test_a_file_without_rows_is_refused(read, content):
    with pytest.raises(InvalidInput, match=r"empty|no data rows"):
        read(content)


def test_names_and_hints_are_never_code(read):
    name = "x'); DROP TABLE t; --"
    found = read(f'"{name}",y / 1.5,a / 2,b', name="*'; --.csv", number=name, delimiter=",")
    assert found.features == {name: [1.5, 2]}
