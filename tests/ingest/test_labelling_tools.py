"""The exports of labelling tools and reference managers, made up in each one's layout."""

import io
import json
import zipfile

import pandas as pd
import pytest

from askwell.errors import InvalidInput

TEXTS = [f"message about {word}" for word in ["rent", "rain", "rust", "reed", "rope", "rice"]]
WORDS = {"message", "about", "rent", "rain", "rust", "reed", "rope", "rice"}


def lines(records):
    return "\n".join(map(json.dumps, records)).encode()


def saved(records, file_format):
    if file_format == "jsonl":
        return lines(records)
    buffer = io.BytesIO()
    getattr(pd.DataFrame(records), f"to_{file_format}")(buffer, index=False)
    return buffer.getvalue()


def with_texts(*records):
    return [{"text": text, **record} for text, record in zip(TEXTS, records, strict=True)]


def tags_of(found):
    return {target.name: target.values.tolist() for target in found.dataset.targets}


def chose(*choices, question="desk", **more):
    result = {"from_name": question, "to_name": "text", "type": "choices"}
    return {"result": [result | {"value": {"choices": list(choices)}}], "lead_time": 2.5, **more}


def tasks(*annotations, predictions=()):
    return [
        {
            "id": at + 1,
            "annotations": made,
            "predictions": list(predictions[at : at + 1]),
            "data": {"text": text},
            "meta": {},
            "updated_by": at % 2,
        }
        for at, (text, made) in enumerate(zip(TEXTS, annotations, strict=True))
    ]


def test_label_studio_tasks_give_their_annotators_majority(read):
    export = tasks(
        [chose("a")],
        [chose("b"), chose("a"), chose("b")],
        [chose("a", was_cancelled=True)],
        [chose("a"), chose("a"), chose("b", ground_truth=True)],
        [chose("a"), chose("b")],
        [],
        predictions=[chose("b", score=0.6), chose("a")],
    )
    found = read(json.dumps(export).encode(), "project.json")
    assert found.labels == ["a", "b", None, "b", None, None]
    assert found.dataset.suggestions.tolist() == ["b", "a", "", "", "", ""]
    assert set(found.features) == WORDS
    assert found.description.reading.tool == "Label Studio"
    assert "evenly split on 1 rows" in found.warnings


def test_label_studios_other_questions_are_choices_and_no_features(read):
    def both(desk, mood):
        return [{"result": chose(desk)["result"] + chose(mood, question="mood")["result"]}]

    content = lines(tasks(*map(both, "aabbab", "xyxyxx")))
    assert read(content).description.label_choices == ["desk", "mood"]
    found = read(content, label="mood")
    assert (found.labels, set(found.features)) == (list("xyxyxx"), WORDS)


def test_label_studio_tasks_that_nobody_has_labelled_keep_their_predictions(read):
    found = read(lines(tasks(*[[]] * 6, predictions=[chose("b")])))
    assert (found.label_names, found.dataset.suggestions[0]) == ([], "b")


@pytest.mark.parametrize("file_format", ["csv", "jsonl"])
@pytest.mark.parametrize("several", [False, True])
def test_label_studios_flat_exports(read, file_format, several):
    last = {"choices": ["a, b", "c"]}
    last = "c" if not several else json.dumps(last) if file_format == "csv" else last
    records = with_texts(
        *(
            {"desk": desk, "id": at, "annotator": at % 2, "annotation_id": at, "lead_time": at / 3}
            for at, desk in enumerate(["a, b", "c", "c", "a, b", None, last])
        )
    )
    found = read(saved(records, file_format))
    assert set(found.features) == WORDS
    if several:
        assert tags_of(found) == {"a, b": [1, 0, 0, 1, -1, 1], "c": [0, 1, 1, 0, -1, 1]}
    else:
        assert found.labels == ["a, b", "c", "c", "a, b", None, "c"]


def test_label_studios_choices_need_none_of_its_other_columns(read):
    records = with_texts(*[{"label": "a"}] * 5, {"label": '{"choices": ["a", "b"]}'})
    assert read(saved(records, "csv")).description.classes == {"a": 6, "b": 1}


RESPONSES = [["a"], ["b", "b", "a"], ["a"], None, ["b"], ["a", "b"]]
STATUSES = [
    ["submitted"],
    ["submitted"] * 3,
    ["discarded"],
    None,
    ["draft"],
    ["draft", "submitted"],
]


def flat_argilla(text, values, statuses):
    return {
        "id": text[-4:],
        "status": "completed" if values else "pending",
        "text": text,
        "desk.responses": values,
        "desk.responses.users": values and ["u"] * len(values),
        "desk.responses.status": statuses,
        "desk.suggestion": "b",
        "desk.suggestion.score": len(values or ()) / 7,
        "desk.suggestion.agent": "model",
    }


def answers(values, statuses):
    pairs = zip(values or (), statuses or (), strict=True)
    return [{"user_id": "u", "value": value, "status": status} for value, status in pairs]


def nested_argilla(text, values, statuses):
    return {
        "id": text[-4:],
        "fields": {"text": text},
        "suggestions": {"desk": {"value": "b", "score": 0.5, "agent": None}},
        "responses": {"desk": answers(values, statuses)} if values else {},
        "_server_id": text[::-1],
    }


def feedback_argilla(text, values, statuses):
    about = {"type": "model", "score": 0.5}
    suggested = {"desk-suggestion": "b", "desk-suggestion-metadata": about}
    return {"text": text, "desk": answers(values, statuses), "external_id": None} | suggested


@pytest.mark.parametrize(
    ("layout", "file_format"),
    [
        *((flat_argilla, file_format) for file_format in ("jsonl", "csv", "parquet")),
        (nested_argilla, "jsonl"),
        (feedback_argilla, "parquet"),
    ],
)
def test_argillas_submitted_responses_are_the_label(read, layout, file_format):
    found = read(saved(list(map(layout, TEXTS, RESPONSES, STATUSES)), file_format))
    assert found.labels == ["a", "b", None, None, None, "b"]
    assert found.dataset.suggestions.tolist() == ["b"] * 6
    assert set(found.features) == WORDS


def test_argillas_first_version_suggests_its_likeliest_class(read):
    scored = [{"label": "a", "score": 0.2}, {"label": "b", "score": 0.8}]
    common = {"prediction": scored, "annotation_agent": "me", "multi_label": False}
    found = read(lines(with_texts(*(common | {"annotation": one} for one in [*"ababa", None]))))
    assert (found.labels, set(found.features)) == ([*"ababa", None], WORDS)
    assert set(found.dataset.suggestions) == {"b"}


ANSWERS = ["accept", "reject", "accept", "ignore", "reject", "accept"]


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ([{"label": one} for one in "aabbba"], ["a", None, "b", None, None, "a"]),
        ([{"label": "RUDE"}] * 6, ["RUDE", "not RUDE", "RUDE", None, "not RUDE", "RUDE"]),
        (
            [{"accept": [one], "options": [{"id": "a"}, {"id": "b"}]} for one in "aabbba"],
            ["a", None, "b", None, None, "a"],
        ),
    ],
    ids=["several labels", "one label", "choice"],
)
def test_prodigy_labels_count_only_if_accepted(read, asked, expected):
    records = [
        question | {"answer": answer, "_input_hash": at % 3, "meta": {"score": at / 9}}
        for at, (question, answer) in enumerate(zip(asked, ANSWERS, strict=True))
    ]
    found = read(lines(with_texts(*records)))
    assert (found.labels, set(found.features)) == (expected, WORDS)


def test_spacys_cats_are_classes_if_exclusive_and_else_tags(read):
    cats = [{"a": float(one == "a"), "b": float(one == "b")} for one in "abbab"]
    found = read(lines(with_texts(*({"cats": one} for one in [*cats, {}]))))
    assert (found.labels, set(found.features)) == ([*"abbab", None], WORDS)
    pairs = [
        [text, {"cats": one}]
        for text, one in zip(TEXTS, [*cats, {"a": True, "b": True}], strict=True)
    ]
    found = read(json.dumps(pairs).encode(), "train.json")
    assert tags_of(found) == {"a": [1, 0, 0, 1, 0, 1], "b": [0, 1, 1, 0, 1, 1]}


def test_doccanos_empty_list_is_no_label(read):
    labels = [["a"], [], ["b"], ["a"], [], ["b"]]
    found = read(lines(with_texts(*({"label": one} for one in labels))))
    assert found.labels == ["a", None, "b", "a", None, "b"]
    labels[0] = ["a", "b"]
    records = [{"id": at, "label": one, "Comments": ["odd"] * at} for at, one in enumerate(labels)]
    found = read(lines(with_texts(*records)))
    assert tags_of(found) == {"a": [1, -1, 0, 1, -1, 0], "b": [1, -1, 1, 0, -1, 1]}
    assert set(found.features) == WORDS


def test_doccanos_csv_joins_tags_even_if_none_occurs_alone(read):
    labels = ["a#b", "b#c", "a#c", "", "a#b", "b#c"]
    records = [{"id": at, "label": one, "Comments": "[]"} for at, one in enumerate(labels)]
    assert read(saved(with_texts(*records), "csv")).description.classes == {"a": 3, "b": 4, "c": 3}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("__label__a one, two / __label__b three\tfour /  / five six", ["a", "b", None]),
        ("not yet seen / __label__a one two / three four __label__b", [None, "a", "b"]),
    ],
)
def test_fasttext_labels_stand_anywhere_in_a_line(read, content, expected):
    found = read(content, "train.txt")
    assert found.labels == expected
    assert not {"label", "a"} & set(found.features)


def test_fasttext_lines_may_have_several_labels(read):
    assert tags_of(read("__label__a __label__b one / __label__b two")) == {"a": [1, 0], "b": [1, 1]}


def test_a_table_of_fasttext_labels_is_still_a_table(read):
    assert read("label\ttext / __label__a\tone two / __label__b\tthree").description.rows == 2


RIS = """Provider: a database

1.
TY  - JOUR
TI  - Otters
AU  - One, A.
AU  - Two, B.
AB  - They swim
and dive.
N1  - Cited by 3
N1  - ASReview_relevant
ZZ  - odd
ER  -

TY  - CONF
T1  - Badgers
N2  - They dig
N1  - RAYYAN-INCLUSION: {"Ann"=>"Excluded"}
TY  - JOUR
TI  - Voles
LB  - shelf
N1  - ASReview_not_seen
"""


@pytest.mark.parametrize("name", ["export.ris", "export.txt"])
def test_ris_records_give_their_title_and_abstract_and_keep_every_field(read, name):
    found = read(RIS.replace("\n", "\r\n").encode("utf-8-sig"), name)
    assert found.labels == ["relevant", "irrelevant", None]
    assert " ".join(found.features) == "and badgers dig dive otters swim they voles"
    first = found.table.to_pylist()[0]
    assert (first["authors"], first["notes"], first["ZZ"]) == (
        "One, A.\nTwo, B.",
        "Cited by 3",
        "odd",
    )


def test_ris_without_decisions_or_abstracts_has_no_label(read):
    found = read("TY  - JOUR / TI  - Otters / PY  - 2001 / ER  - ", "a.ris")
    assert (found.label_names, list(found.features)) == ([], ["otters"])
    with pytest.raises(InvalidInput, match="no data rows"):
        read("nothing of the kind", "a.ris")


def test_asreviews_ranking_is_no_feature(read):
    marks = [1, 1, 0, 0, -1, -1]
    records = [
        {"title": text, "year": 2000 + at % 2, "included": mark, "asreview_ranking": at / 2}
        for at, (text, mark) in enumerate(zip(TEXTS, marks, strict=True))
    ]
    found = read(saved(records, "csv"))
    assert (found.labels, set(found.features)) == ([*"1100", None, None], WORDS)


def test_a_label_that_came_with_the_tasks_is_no_feature(read):
    export = tasks(*([chose(one, question="label")] for one in "aabbab"))
    for task, earlier in zip(export, "aabbba", strict=True):
        task["data"]["label"] = earlier
    found = read(lines(export))
    assert (found.labels, set(found.features)) == (list("aabbab"), WORDS)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_doccano_annotators_vote_on_each_text(read, file_format):
    def file_of(tags, rows):
        records = [
            {"id": 70 + row, "text": TEXTS[row], "label": tag.split(), "Comments": []}
            for row, tag in zip(rows, tags, strict=True)
        ]
        if file_format == "csv":
            records = [one | {"label": "#".join(one["label"]), "Comments": ""} for one in records]
        return saved(records, file_format)

    files = {
        "admin": file_of(["", "", "", "", ""], range(5)),
        "ana": file_of(["a", "b", "a", "", ""], range(5)),
        "bo": file_of(["b", "b", "a", "b"], [5, 2, 0, 1]),
        "cy": file_of(["b", "a"], [0, 3]),
        "idle": b"",
    }
    found = read(zipped({f"{name}.{file_format}": one for name, one in files.items()}), "all.zip")
    assert found.table["text"].to_pylist() == TEXTS
    assert found.labels == ["a", "b", None, "a", None, "b"]
    assert set(found.features) == WORDS
    assert "evenly split on 1 rows" in found.warnings


def test_a_zip_of_other_tables_names_them(read):
    table = "id,text,label\n1,rain again,a\n2,rent is due,b\n"
    with pytest.raises(InvalidInput, match=r"several tables \('train.csv', 'test.csv'\)"):
        read(zipped({"train.csv": table, "test.csv": table}), "all.zip")


@pytest.mark.parametrize("per_document", [1, 6])
def test_spacys_training_format_has_a_row_for_each_paragraph(read, per_document):
    paragraphs = [
        {
            "raw": text if at else None,
            "sentences": [{"tokens": [{"id": 0, "orth": word} for word in text.split()]}],
            "cats": [{"label": name, "value": float(name == "ab"[at % 2])} for name in "ab"],
        }
        for at, text in enumerate(TEXTS)
    ]
    documents = [
        {"id": at, "paragraphs": paragraphs[at : at + per_document]}
        for at in range(0, 6, per_document)
    ]
    found = read(json.dumps(documents).encode(), "train.json")
    assert (found.table["text"].to_pylist(), found.labels) == (TEXTS, list("ababab"))


def test_a_missing_score_among_spacys_cats_makes_no_feature_of_them(read):
    cats = [{"a": at % 2, "b": 1 - at % 2} for at in range(5)] + [{"a": "n/a", "b": 0}]
    found = read(lines(with_texts(*({"cats": one} for one in cats))), "train.jsonl")
    assert (found.labels, set(found.features)) == ([*"babab", None], WORDS)
