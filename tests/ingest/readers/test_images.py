"""Zips and folders of images."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from askwell.client.folders import write_zip
from askwell.core.dataset import Modality
from askwell.datasets import archive
from askwell.errors import InvalidInput, TooLarge
from askwell.ingest.hints import Hints
from askwell.ingest.pipeline import ingest
from askwell.settings import Settings
from tests.support.images import picture


@pytest.fixture
def read(tmp_path):
    def read(members, settings=None, **hints):
        path = tmp_path / "images.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
            for at, name in enumerate(members):
                given = members[name] if isinstance(members, dict) else None
                packed.writestr(name, picture((at, 0, 0)) if given is None else given)
        return ingest(path, path.name, Hints(**hints), settings or Settings())

    return read


def labels_of(dataset):
    (target,) = dataset.targets
    return [target.classes[code] if code >= 0 else None for code in target.values]


def colours_of(dataset):
    return [Image.open(io.BytesIO(file)).getpixel((0, 0)) for file in dataset.images]


def test_folders_are_classes_below_whatever_they_share(read):
    names = ["pets/cat/1.png", "pets/cat/old/2.PNG", "pets/dog/1.png", "pets/unlabeled/9.png"]
    litter = ["__MACOSX/pets/cat/._1.png", "pets/.thumbnails/1.png", "pets/cat/Thumbs.db"]
    dataset, description, table = read([*names, "pets/x.png", *litter])
    assert labels_of(dataset) == ["cat", "cat", "dog", None, None]
    assert [red for red, _, _ in colours_of(dataset)] == [0, 1, 2, 3, 4]
    assert table["image"].to_pylist()[:2] == ["cat/1.png", "cat/old/2.PNG"]
    assert dataset.modality is Modality.IMAGE
    assert any("Thumbs.db" in warning for warning in description.warnings)


def test_numbered_folders_are_classes_and_not_quantities(read):
    dataset, description, _ = read([f"{7 * folder}/a.png" for folder in range(40)])
    assert (description.task, len(dataset.targets[0].classes)) == ("classification", 40)


def test_train_and_test_folders_are_the_split(read):
    dataset, _, _ = read([f"{side}/{name}/1.png" for side in ("test", "train") for name in "ab"])
    assert labels_of(dataset) == ["a", "b", "a", "b"]
    assert dataset.is_test.tolist() == [True, True, False, False]


def test_a_test_folder_without_classes_is_rows_to_label(read):
    dataset, _, _ = read(["test/1.png", "train/a/1.png", "train/b/1.png"])
    assert (labels_of(dataset), dataset.is_test) == ([None, "a", "b"], None)


@pytest.mark.parametrize("names", [["1.png"], ["all/1.png", "all/2.png"]])
def test_loose_images_have_no_labels(read, names):
    dataset, description, _ = read(names)
    assert (dataset.rows, description.task) == (len(names), None)


@pytest.mark.parametrize(
    "form", ["img/{}.png", "{}.png", "{}", "C:\\me\\img\\{}.png", "./img/{}.png"]
)
def test_a_table_names_its_images_in_any_usual_way(read, form):
    rows = "".join(f"{form.format(name)},{kind}\n" for name, kind in ("cy", "ax", "bx"))
    files = {f"set/img/{name}.png": None for name in "abcd"}
    dataset, description, _ = read(files | {"set/labels.csv": f"file,label\n{rows}"})
    assert [red for red, _, _ in colours_of(dataset)] == [2, 0, 1, 3]
    assert labels_of(dataset) == ["y", "x", "x", None]
    assert [column.type for column in description.columns] == ["image", "label"]


def test_the_hint_settles_which_column_names_the_images(read):
    members = {
        "a.png": None,
        "b.png": None,
        "t.csv": "front,back,label\na.png,b.png,x\nb.png,a.png,y",
    }
    with pytest.raises(InvalidInput, match="several columns"):
        read(members)
    assert [red for red, _, _ in colours_of(read(members, image="back").dataset)] == [1, 0]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a/1.png": None, "b/bad.jpg": b"not an image"}, "'b/bad.jpg' is damaged"),
        ({"a/cut.jpg": picture(size=(300, 300), format="JPEG")[:-900]}, "'a/cut.jpg' is damaged"),
        ({"a/1.png": picture(format="EPS")}, "'a/1.png' is damaged, or is not an image in one"),
        (
            {"1.png": None, "t.csv": "image,label\n1.png,x\n2.png,y"},
            "'2.png', in line 3 of 't.csv'",
        ),
        ({"a/1.png": None, "b/1.png": None, "t.csv": "image,label\n1.png,x"}, "could be 'a/1.png'"),
        ({"1.png": None, "a.csv": "x", "b.csv": "x"}, "2 tables"),
    ],
)
def test_faults_are_refused_by_name(read, members, message):
    with pytest.raises(InvalidInput, match=message):
        read(members)


def test_an_enormous_image_is_refused_before_it_is_decoded(read):
    header_only = picture(size=(9000, 9000), mode="1", colour=0)[:100]
    with pytest.raises(TooLarge, match=r"'a/huge.png' has more than 64,000,000 pixels"):
        read({"a/huge.png": header_only})


def test_the_hint_never_makes_the_service_read_its_own_disk(tmp_path):
    (tmp_path / "a.png").write_bytes(picture())
    (path := tmp_path / "t.csv").write_text(f"image,label\n{tmp_path / 'a.png'},x\n")
    with pytest.raises(InvalidInput, match="folder or zip with both"):
        ingest(path, path.name, Hints(image="image"), Settings())


def test_images_are_stored_upright_small_and_as_they_look(read, tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    deep = io.BytesIO()
    Image.fromarray(np.array([[2000, 1000], [5000, 1000]], np.uint16)).save(deep, "PNG")
    members = {
        "1.jpg": picture(size=(2048, 1024), format="JPEG", exif=turned),
        "2.png": picture((0, 0, 0, 0), mode="RGBA"),
        "3.png": deep.getvalue(),
    }
    dataset, _, table = read(members)
    archive.save(dataset, table, tmp_path / "stored")
    stored = archive.load(tmp_path / "stored")
    photo = Image.open(io.BytesIO(stored.images[0]))
    assert (photo.size, dict(photo.getexif())) == ((256, 512), {})
    assert colours_of(stored)[1:] == [(255, 255, 255), (64, 64, 64)]


def test_copies_of_an_image_share_a_code(read):
    dataset, _, _ = read({"a/1.png": picture(), "a/2.png": None, "b/3.png": picture()})
    assert dataset.copies.tolist() == [0, 1, 0]


def test_equal_folders_pack_to_equal_bytes(tmp_path):
    packed = []
    for name in ("one", "other"):
        (tmp_path / name / "cat").mkdir(parents=True)
        (tmp_path / name / "cat" / "1.png").write_bytes(picture())
        (tmp_path / name / ".secret").write_text(name)
        packed.append(write_zip(tmp_path / name, tmp_path).read_bytes())
    assert packed[0] == packed[1]
    with pytest.raises(InvalidInput, match="no images"):
        write_zip(tmp_path / "one" / "none", tmp_path)
