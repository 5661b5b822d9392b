import csv
import io
import json

import pandas as pd
import pytest

from askwell.store import campaign_batches
from tests.support.campaigns import Annotator, blobs, csv_of, start

POINTS, LABELS = blobs()
SEEDED = csv_of(POINTS, LABELS, known=range(6))
PLAIN = {"learner": "parzen", "strategy": "margin", "audit": 0}
TARGETS = [f"{value:.3f}" for value in POINTS @ [1.0, 2.0, 3.0]]


def rows(queries):
    return [query["row"] for query in queries]


def take(annotator, count, **options):
    reply = annotator.post("batches", count=count, wait=0, **options)
    assert reply.status_code == 202, reply.text
    annotator.api.work()
    batch = annotator.api.fetch(f"{annotator.path}/batches/{reply.json()['id']}/queries")
    assert not batch["preparing"]
    return batch


def download(annotator, batch, file_format):
    path = f"{annotator.path}/batches/{batch['id']}"
    return annotator.api.get(path, params={"format": file_format}).raise_for_status().content


def send(annotator, content, name="back.csv"):
    form = {"data": {"annotator": annotator.name}, "files": {"file": (name, content)}}
    return annotator.api.post(f"{annotator.path}/answers", **form)


def counts(reply):
    assert reply.status_code == 200, reply.text
    return [reply.json()[key] for key in ("added", "changed", "unchanged", "blank")]


def stored(annotator):
    own = annotator.api.fetch(f"{annotator.path}/answers", annotator=annotator.name)
    return {one["row"]: one["label"] for one in own["items"]}


def table_of(labels):
    return "row,label\n" + "\n".join(f"{row},{label}" for row, label in labels.items())


def test_each_plate_is_what_the_matching_trial_asks(api):
    shared = {"learner": "gaussian_process", "seed": 3}
    api.upload("all.csv", csv_of(POINTS, TARGETS, known=range(60)))
    spec = {"datasets": ["all.csv"], "strategies": ["upper_confidence"], "repeats": 1}
    experiment = api.finish(**spec, **shared, budget=24, batch_size=12, split={"initial": 6})
    (trial,) = api.trials(experiment)

    content = csv_of(POINTS, TARGETS, known=trial["initial_rows"])
    options = {"strategy": "upper_confidence", "exclude_rows": trial["test_rows"], **shared}
    lab, asked = Annotator(api, start(api, content, **options)), []
    for _ in range(2):
        plate = take(lab, 12)["queries"]
        assert not any(query["stand_in"] or query["audit"] for query in plate)
        send(lab, table_of({row: TARGETS[row] for row in rows(plate)})).raise_for_status()
        asked += rows(plate)
    assert asked == rows(trial["queries"])

    campaign = lab.campaign()
    assert (campaign["spec"]["audit"], campaign["seeks_high_target"]) == (0, True)
    known = sorted([*trial["initial_rows"], *asked], key=lambda row: -float(TARGETS[row]))
    best = api.fetch(f"{lab.path}/best", limit=3)["items"]
    assert [(one["row"], one["label"]) for one in best] == [
        (row, float(TARGETS[row])) for row in known[:3]
    ]


def test_a_batch_is_held_until_it_is_answered_or_released(any_api):
    campaign_id = start(any_api, SEEDED, **PLAIN, expire_seconds=1e-3)
    vendor, other = (Annotator(any_api, campaign_id, name) for name in ("vendor", "other"))
    first, second = take(vendor, 30), take(vendor, 20)
    away = rows(first["queries"] + second["queries"])
    assert len(set(away)) == 50
    rest = other.label(LABELS, 4)
    assert sorted(away + rows(rest)) == list(range(6, 60))
    assert other.ask() == vendor.ask() == [] and take(other, 5)["queries"] == []
    assert other.campaign()["status"] == "active"

    send(vendor, table_of({away[0]: "ant"}))
    listed = any_api.fetch(f"{vendor.path}/batches")["items"]
    assert [(one["rows"], one["unanswered"]) for one in listed] == [(0, 0), (20, 20), (30, 29)]
    assert any_api.delete(f"{vendor.path}/batches/{first['id']}").status_code == 204
    assert sorted(rows(take(other, 40)["queries"])) == sorted(away[1:30])


def test_a_batch_asked_for_just_as_a_worker_looks_for_batches_is_filled(any_api, monkeypatch):
    annotator = Annotator(any_api, start(any_api, SEEDED, **PLAIN))
    look, replies = campaign_batches.waiting, []

    def look_too_early(*arguments):
        seen = look(*arguments)
        if not replies:
            replies.append(annotator.post("batches", count=5, wait=0).json())
        return seen

    monkeypatch.setattr(campaign_batches, "waiting", look_too_early)
    any_api.work()
    batch = any_api.fetch(f"{annotator.path}/batches/{replies[0]['id']}/queries")
    assert (batch["preparing"], batch["rows"]) == (False, 5)


def test_audit_rows_join_a_batch_only_on_request_and_second_answers_come_first(api):
    campaign_id = start(api, SEEDED, **PLAIN | {"audit": 5}, repeats=2)
    one, two = (Annotator(api, campaign_id, name) for name in ("one", "two"))
    first = take(one, 10)["queries"]
    assert not any(query["audit"] for query in first)
    send(one, table_of({row: LABELS[row] for row in rows(first)}))
    second = take(two, 15, audit=True)["queries"]
    assert [query["audit"] for query in second] == ([False] * 4 + [True]) * 3
    assert set(rows(first)) < set(rows(second))
    assert not set(rows(first)) & set(rows(take(one, 10)["queries"]))


def test_a_file_comes_back_sorted_half_filled_and_retyped(any_api):
    vendor = Annotator(any_api, start(any_api, SEEDED, **PLAIN, classes=["+ve", "NA"]))
    batch = take(vendor, 8)
    header, *lines = csv.reader(io.StringIO(download(vendor, batch, "csv").decode("utf-8-sig")))
    assert header == ["row", "u", "v", "w", "label"]
    assert [(int(line[0]), line[-1]) for line in lines] == [
        (row, "") for row in rows(batch["queries"])
    ]

    lines.sort(key=lambda line: line[1])
    typed = [" ANT ", "Bee", "'+ve", "NA", "", "", "", ""]
    filled = [["ok", label, *line[:-1]] for line, label in zip(lines, typed, strict=True)]
    own_choice = min(set(range(6, 60)) - set(rows(batch["queries"])))
    filled += [["", "cow", str(own_choice), "", "", ""]]
    text = "\r\n".join(";".join(line) for line in [["note", "Label", "Row", *header[1:4]], *filled])
    assert counts(send(vendor, text.encode("utf-16"))) == [5, 0, 0, 4]
    expected = dict(
        zip([int(line[0]) for line in lines], ["ant", "bee", "+ve", "NA"], strict=False)
    )
    assert stored(vendor) == expected | {own_choice: "cow"}

    before = vendor.campaign()
    again = send(vendor, text)
    assert counts(again) == [0, 0, 5, 4] and again.json()["campaign"] == before
    assert counts(send(vendor, table_of({own_choice: "ant"}))) == [0, 1, 0, 0]
    for file_format in ("csv", "xlsx", "json"):
        export = any_api.get(f"{vendor.path}/export", params={"format": file_format}).content
        assert counts(send(vendor, export, f"labels.{file_format}")) == [0, 0, 5, 0]


def test_wrong_lines_are_named_and_nothing_is_imported(any_api):
    vendor = Annotator(any_api, start(any_api, SEEDED, **PLAIN, exclude_rows=[9]))
    text = "row,label\n7,ant\n8,asp\n\n60,ant\n9,ant\n7,bee\nx,ant\n0,bee\n1,bee\n"
    messages = [error["message"] for error in send(vendor, text).json()["errors"]]
    assert [message.partition(";")[0] for message in messages] == [
        "line 3: there is no class 'asp'",
        "line 5: there is no row 60",
        "line 6: row 9 is among the campaign's `exclude_rows`",
        "line 7: row 7 is 'bee' here, but 'ant' in line 2",
        "line 8: it has a label, but its `row` is 'x'",
        "line 9: row 0 is 'ant' in the data set itself",
    ]
    assert "needs a column `label`" in send(vendor, "row,kind\n7,ant\n8,bee").json()["detail"]
    assert vendor.campaign()["answered"] == 0


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_a_workbook_and_label_studio_tasks_come_back(api):
    vendor = Annotator(api, start(api, SEEDED, **PLAIN))
    sheet = pd.read_excel(io.BytesIO(download(vendor, take(vendor, 3), "xlsx")), engine="calamine")
    assert sheet["label"].isna().all()
    sheet["label"] = ["Cow", None, "ant"]
    sheet.to_excel(filled := io.BytesIO(), index=False, engine="xlsxwriter")
    assert counts(send(vendor, filled.getvalue(), "back.xlsx")) == [2, 0, 0, 1]

    tasks = json.loads(download(vendor, take(vendor, 3), "label_studio"))
    result = {"from_name": "label", "type": "choices", "value": {"choices": ["bee"]}}
    done = [[{"result": [result]}], [], [{"result": [], "was_cancelled": True}]]
    export = [task | {"id": at, "annotations": done[at]} for at, task in enumerate(tasks)]
    assert counts(send(vendor, json.dumps(export), "project.json")) == [1, 0, 0, 2]
    expected = {sheet.row[0]: "cow", sheet.row[2]: "ant", tasks[0]["data"]["row"]: "bee"}
    assert stored(vendor) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("row;label\n40;3,5\n41;1,234\n42;\n", {40: 3.5, 41: 1.234}),
        ('row,label\n40,2.25\n41,"1,234.5"\n42,n/a\n', {40: 2.25, 41: 1234.5}),
        ('row,label\n40,"1,234"\n41,7\n', "line 2: 1,234 could be 1.234 or 1234"),
        ("row,label\n40,1\n41,high\n", "line 3: 'high' is no number"),
    ],
)
def test_numbers_are_read_as_their_column_writes_them(api, text, expected):
    content = csv_of(POINTS, TARGETS, known=range(30))
    lab = Annotator(api, start(api, content, learner="ridge", strategy="random"))
    reply = send(lab, text)
    assert (
        expected in reply.json()["detail"] if isinstance(expected, str) else stored(lab) == expected
    )


def test_audit_rows_that_the_user_picked_do_not_bias_the_estimate(api):
    owner = Annotator(api, start(api, SEEDED, **PLAIN | {"audit": 20}))
    send(owner, table_of(dict.fromkeys(range(6, 60, 3), "ant")))
    picked = owner.campaign()
    assert picked["audited"] > 3
    assert picked["accuracy"] is None or picked["accuracy"]["rows"] < 3
    send(owner, table_of({row: LABELS[row] for row in range(6, 60)}))
    assert owner.campaign()["accuracy"]["rows"] == 20


def test_a_column_of_texts_with_tabs_and_line_breaks_goes_out_whole(api):
    texts = [f'note {row} says\n\t"{word}" twice,\nand {word}' for row, word in enumerate(LABELS)]
    content = pd.DataFrame({"text": texts}).to_csv(index=False)
    campaign_id = start(api, content, label="none", classes=["a", "b"], **PLAIN)
    vendor = Annotator(api, campaign_id)
    sheet = pd.read_csv(io.BytesIO(download(vendor, take(vendor, 70), "csv")))
    assert sheet.sort_values("row").text.tolist() == texts


def test_nobody_waits_for_rows_while_a_batch_holds_them_all(api):
    path = start(api, SEEDED, **PLAIN)
    take(Annotator(api, path, "lab"), len(POINTS) - 6)
    desk = Annotator(api, path, "desk")
    desk.post("ask", wait=0)
    api.work()
    assert desk.post("ask", wait=0).json() == {"queries": [], "preparing": False}
