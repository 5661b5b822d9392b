"""Finding experiments by a part of their name."""

from unicodedata import normalize


def test_case_spacing_and_the_spelling_of_accents_do_not_matter(any_api):
    decomposed = normalize("NFD", "Études  d'été")
    names = ["Études", decomposed, "Monthly churn", "ОТТОК", "50%_(a+b)\\", "50 ab"]
    for name in names:
        any_api.submit(name=name, datasets=["iris"], strategies=["random"], repeats=1)
    for typed, found in {
        "études": ["Études", decomposed],
        "ÉTUDES D'ÉTÉ": [decomposed],
        "churn ": ["Monthly churn"],
        "отток": ["ОТТОК"],
        "%_(A+B)\\": ["50%_(a+b)\\"],
        "5.": [],
        " ": names,
        "é" * 1000: [],
    }.items():
        items = any_api.get("/experiments", params={"name": typed}).json()["items"]
        assert [one["name"] for one in reversed(items)] == found, typed
