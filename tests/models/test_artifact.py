import hashlib
import json
import shutil
import subprocess

import h5py
import numpy as np
import pytest

from moodwire.models.artifact import ArtifactError, read_model
from moodwire.models.predictor import Predictor
from moodwire.models.registry import SHIPPED, Registry
from moodwire.posts.errors import MoodwireError

EMBEDDINGS = "layers/embedding/vars/0"


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def reseal(folder):
    def rehash(manifest):
        for name in manifest["files"]:
            manifest["files"][name] = hashlib.sha256((folder / name).read_bytes()).hexdigest()

    edit_json(folder / "manifest.json", rehash)


def test_a_model_of_format_1_opens_and_scores(sample_model):
    predictions = Predictor(sample_model).predict(["I hate it", "ik zag de app", "I love the app"])
    assert predictions.probabilities.argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda m: m.update(format=2, files=None), "format 2 is newer than 1"),
        (lambda m: m.update(version="../up"), "version"),
        (lambda m: m.update(labels=["negative", "positive"]), "3 outputs for 2 labels"),
        (lambda m: m["files"].update({"../other": "0"}), "files"),
        (lambda m: m["files"].pop("model.json"), "does not list model.json"),
        (lambda m: m["cleaning"].update(unheard_of=True), "unheard_of"),
    ],
)
def test_a_wrong_manifest_is_refused(make_model, change, reason):
    folder = make_model()
    edit_json(folder / "manifest.json", change)
    with pytest.raises(ArtifactError, match=reason):
        read_model(folder)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda a: a.pop("module"), "not Keras 3"),
        (lambda a: a["config"]["layers"][1].update(class_name="Lambda"), "layers are not"),
        (lambda a: a.update(compile_config={"class_name": "__lambda__"}), "__lambda__"),
        (lambda a: a["config"]["layers"][-1]["config"].update(activation="exp"), "softmax"),
        (lambda a: a["config"]["layers"][-2]["config"].update(units=9), "has shape"),
        (lambda a: a["config"]["layers"][-2]["config"].update(units=10**9), "parameters"),
    ],
)
def test_another_network_is_refused(make_model, change, reason):
    folder = make_model()
    edit_json(folder / "model.json", change)
    reseal(folder)
    with pytest.raises(ArtifactError, match=reason):
        read_model(folder)


@pytest.mark.parametrize("fault", ["link", "external", "nan"])
def test_unsound_weights_are_refused(make_model, tmp_path, fault):
    folder = make_model()
    with h5py.File(folder / "model.weights.h5", "r+") as file:
        array = file.pop(EMBEDDINGS)[()]
        if fault == "link":
            file[EMBEDDINGS] = h5py.ExternalLink(str(tmp_path / "other.h5"), "x")
        elif fault == "external":
            outside = [(str(tmp_path / "other.bin"), 0, array.nbytes)]
            file.create_dataset(EMBEDDINGS, array.shape, array.dtype, external=outside)
        else:
            file[EMBEDDINGS] = np.full_like(array, np.nan)
    reseal(folder)
    with pytest.raises(ArtifactError, match=EMBEDDINGS):
        read_model(folder)


def test_damaged_files_are_refused(make_model, tmp_path):
    folder = make_model()
    weights = folder / "model.weights.h5"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(ArtifactError, match="half-written"):
        read_model(folder)
    reseal(folder)
    with pytest.raises(ArtifactError, match=r"model\.weights\.h5"):
        read_model(folder)
    weights.symlink_to(weights.rename(tmp_path / "outside.h5"))
    with pytest.raises(ArtifactError, match="leaves the folder"):
        read_model(folder)


def test_a_vocabulary_that_does_not_fit_is_refused(make_model):
    folder = make_model()
    (folder / "vocabulary.txt").write_text("[PAD]\n[UNK]\nword\n")
    reseal(folder)
    with pytest.raises(ArtifactError, match="has 3 pieces"):
        read_model(folder)


def test_promoting_and_rolling_back(make_model, tmp_path):
    registry = Registry(tmp_path / "data")
    first = registry.publish(make_model("first", 1))
    assert registry.serving() == SHIPPED
    registry.promote(first)
    second = registry.promote(make_model("second", 2))
    registry.promote(second)
    assert registry.serving().name == second
    assert registry.rollback() == first
    registry.rollback()
    assert registry.serving() == SHIPPED
    with pytest.raises(MoodwireError, match="no promotion"):
        registry.rollback()


def test_promotions_of_format_1_still_open(sample_model, tmp_path):
    registry = Registry(tmp_path)
    version = registry.publish(sample_model)
    sample = sample_model.with_name("promotions-format-1.json")
    (tmp_path / "models" / "serving.json").write_bytes(sample.read_bytes())
    assert registry.serving() == SHIPPED
    assert registry.rollback() == version


def test_a_failed_copy_publishes_nothing(make_model, tmp_path, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shutil.copyfile", disk_full)
    with pytest.raises(OSError, match="No space"):
        Registry(tmp_path / "data").promote(make_model())
    assert list((tmp_path / "data" / "models").iterdir()) == []


@pytest.mark.parametrize(
    ("stored", "reason"), [('{"format": 2, "history": []}', "format 2"), ("{", "damaged")]
)
def test_unreadable_promotions_are_named(tmp_path, stored, reason):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "serving.json").write_text(stored)
    with pytest.raises(MoodwireError, match=reason):
        Registry(tmp_path).serving()


def test_the_models_command(cli, make_model):
    broken = make_model("broken", 1)
    (broken / "vocabulary.txt").unlink()
    refused = cli("models", "promote", broken)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "vocabulary.txt: the file is missing" in refused.stderr

    version = cli("models", "promote", make_model()).stdout.strip()
    shipped, promoted = cli("models", "list").stdout.splitlines()
    assert promoted.startswith(f"* {version}")
    assert cli("models", "rollback").stdout.strip() == shipped.split()[0]


def test_a_relative_folder_never_starts_from_the_registry(make_model, tmp_path, monkeypatch):
    registry = Registry(tmp_path / "data")
    registry.promote(make_model("first", 1))
    folder = make_model("cache", 2)
    (tmp_path / "data" / "cache").mkdir()
    monkeypatch.chdir(folder)
    assert registry.resolve(".").resolve() == registry.resolve("../cache").resolve() == folder
    assert registry.resolve("..").resolve() == tmp_path


@pytest.mark.parametrize("place", ["models/shipped", "tests/samples/model"])
def test_a_checkout_with_windows_line_endings_keeps_models_whole(sample_model, tmp_path, place):
    shutil.copy(sample_model.parents[2] / ".gitattributes", tmp_path)
    shutil.copytree(sample_model, tmp_path / place)
    for step in ("init", "add .", "-c core.autocrlf=true checkout-index --all --prefix=copy/"):
        subprocess.run(["git", *step.split()], check=True, capture_output=True)
    assert read_model(tmp_path / "copy" / place)[0] == read_model(sample_model)[0]
