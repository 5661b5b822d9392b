from tests.results.test_dashboard import board


def upload_counts(api, name, **counts):
    labels = [label for label, count in counts.items() for _ in range(count)]
    lines = [f"{row * 7 % 13},{row * 5 % 11}.5,{label}" for row, label in enumerate(labels)]
    return api.upload(name, "\n".join(["u,v,outcome", *lines]), label="outcome").json()["id"]


def test_notes_follow_the_headline_into_every_export(api, stage):
    datasets = [upload_counts(api, "few.csv", a=30, b=30, c=4), "iris"]
    experiment = stage({"random": [0.6, 0.6], "margin": [0.7, 0.7]}, datasets=datasets)
    note = "Class c has fewer than 10 rows, too few to test on."
    reply = board(api, experiment)
    assert [one["notes"] for one in reply["datasets"]] == [[note], []]
    assert f"few.csv: {note}" in reply["notes"]
    assert reply["datasets"][0]["predicts"] == ["outcome"]
    for path in ("table", "table?format=latex", "export?table=summary"):
        assert note in api.get(f"/experiments/{experiment}/{path}").text
