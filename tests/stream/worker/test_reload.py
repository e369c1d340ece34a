"""Models and brands change while posts flow."""

import asyncio
import json
import shutil
from contextlib import asynccontextmanager

from moodwire.models.artifact import read_manifest
from moodwire.models.registry import Registry
from tests.support.worker import eventually, post, results, running_worker

KERAS_2 = {"class_name": "Sequential", "config": {"layers": []}, "keras_version": "2.2.4"}


@asynccontextmanager
async def posts_flowing(cluster, worker):
    """Yields `until(condition)`, which also lets some more posts through. Checks none is lost."""
    sent, flowing = 0, True

    async def send():
        nonlocal sent
        while flowing:
            await worker.publish(cluster.topics.raw, [post(sent + n) for n in range(20)])
            sent += 20
            await asyncio.sleep(0.01)

    async def until(condition):
        await eventually(condition)
        target = sent + 100
        await eventually(lambda: worker.metric("posts_scored_total") >= target)

    sending = asyncio.create_task(send())
    await until(lambda: True)
    yield until
    flowing = False
    await sending
    await eventually(lambda: worker.metric("posts_scored_total") >= sent)
    assert sorted(int(result["id"]) for result in results(cluster)) == list(range(sent))


def reloads(worker, kind, outcome):
    return worker.metric("reloads_total", kind=kind, outcome=outcome)


async def test_a_promotion_and_a_rollback_under_load(kafka_cluster, make_model, tmp_path):
    registry = Registry(tmp_path)
    old = registry.promote(make_model("old", 1))
    async with (
        running_worker(kafka_cluster, tmp_path, model=None) as worker,
        posts_flowing(kafka_cluster, worker) as until,
    ):
        new = registry.promote(make_model("new", 2))
        await until(lambda: worker.metric("model_info", version=new))
        registry.rollback()
        await until(lambda: worker.metric("model_info", version=old))
        assert reloads(worker, "model", "loaded") == 2
        assert worker.metric("model_info") == 1
    scored = sorted(results(kafka_cluster), key=lambda result: int(result["id"]))
    assert scored[0]["model"] == scored[-1]["model"] == old
    scores = {(result["model"], result["probabilities"]["neutral"]) for result in scored}
    assert sorted(model for model, _ in scores) == sorted([old, new])


async def test_bad_models_are_refused_while_the_old_serves(
    kafka_cluster, make_model, tmp_path, caplog
):
    live, good = make_model("live", 1), make_model("good", 2)
    old, new = read_manifest(live).version, read_manifest(good).version

    def publish(name=None, content=None):
        staged = shutil.copytree(good, tmp_path / f"staged-{name}")
        if name:
            (staged / name).write_bytes(content)
        (tmp_path / "next").symlink_to(staged)
        (tmp_path / "next").replace(link)

    link = tmp_path / "serving"
    link.symlink_to(live)
    async with (
        running_worker(kafka_cluster, tmp_path, model=link) as worker,
        posts_flowing(kafka_cluster, worker) as until,
    ):
        publish("model.json", json.dumps(KERAS_2).encode())
        await until(lambda: "model.json" in caplog.text)
        publish("model.weights.h5", (good / "model.weights.h5").read_bytes()[:5000])
        await until(lambda: "model.weights.h5" in caplog.text)
        assert reloads(worker, "model", "refused") >= 2
        assert {result["model"] for result in results(kafka_cluster)} == {old}
        publish()
        await until(lambda: worker.metric("model_info", version=new))
    assert {result["model"] for result in results(kafka_cluster)} == {old, new}


async def test_a_damaged_registry_is_reported_once(embedded_cluster, make_model, tmp_path, caplog):
    version = Registry(tmp_path).promote(make_model())
    async with running_worker(embedded_cluster, tmp_path, model=None) as worker:
        (tmp_path / "models" / "serving.json").write_text("{")
        await eventually(lambda: reloads(worker, "model", "refused"))
        await asyncio.sleep(1.2)
        assert reloads(worker, "model", "refused") == 1
        assert worker.metric("model_info", version=version)
    assert "serving.json is damaged" in caplog.text


async def test_brands_are_reloaded_and_a_broken_edit_is_refused(embedded_cluster, tmp_path):
    queries = {"Zorbix": "parcel"}
    async with (
        running_worker(embedded_cluster, tmp_path, brands=lambda: queries) as worker,
        posts_flowing(embedded_cluster, worker) as until,
    ):
        queries = {"Quellon": "(kettle"}
        await until(lambda: reloads(worker, "brands", "refused") == 1)
        queries = {"Quellon": "kettle"}
        await until(lambda: reloads(worker, "brands", "loaded") == 1)
    scored = sorted(results(embedded_cluster), key=lambda result: int(result["id"]))
    names = [[brand["name"] for brand in result["brands"]] for result in scored]
    assert (names[0], names[-1]) == (["Zorbix"], ["Quellon"])
    assert all(names)
