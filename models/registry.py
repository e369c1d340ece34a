"""Published models, and which of them the workers serve."""

import shutil
from pathlib import Path

import msgspec

from moodwire.models.artifact import MANIFEST, Manifest, PlainName, read_manifest, read_model
from moodwire.posts.atomic import folder_in_one_step, write_in_one_step
from moodwire.posts.errors import MoodwireError

SHIPPED = Path(__file__).with_name("shipped")
REGISTRY_FORMAT = 1


class _Promotions(msgspec.Struct):
    format: int
    history: list[PlainName]  # the last one serves


class Registry:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "models"
        self._promotions = self._folder / "serving.json"

    def serving(self) -> Path:
        """The folder of the promoted model, or else of the shipped one."""
        history = self._history()
        return self._folder_of(history[-1]) if history else SHIPPED

    def resolve(self, version_or_dir: str | Path | None) -> Path:
        if version_or_dir is None:
            return self.serving()
        # Only a bare name is a version: `.` and `../model` start from the current folder.
        published = self._folder_of(str(version_or_dir))
        if published.name == str(version_or_dir) != ".." and published.is_dir():
            return published
        if (folder := Path(version_or_dir).expanduser()).is_dir():
            return folder
        if version_or_dir == read_manifest(SHIPPED).version:
            return SHIPPED
        raise MoodwireError(
            f"{version_or_dir} is neither a model version nor a folder; see: moodwire models list"
        )

    def folders(self) -> list[Path]:
        """The shipped model, then the published ones, oldest first."""
        published = self._folder.glob(f"[!.]*/{MANIFEST}")
        return [
            SHIPPED,
            *(path.parent for path in sorted(published, key=lambda p: p.stat().st_mtime)),
        ]

    def publish(self, folder: Path) -> str:
        """Check a model and copy it in. It does not serve until it is promoted."""
        manifest, _ = read_model(folder)
        target = self._folder / manifest.version
        if target.exists():
            self._refuse_namesake(manifest, target)
            return manifest.version
        with folder_in_one_step(target) as staging:
            for name in (MANIFEST, *manifest.files):
                shutil.copyfile(folder / name, staging / name)
            read_model(staging)  # the source may have changed while it was copied
        return manifest.version

    def promote(self, version_or_dir: str | Path) -> str:
        folder = self.resolve(version_or_dir)
        version = read_manifest(folder).version if folder == SHIPPED else self.publish(folder)
        # By name and not by version, so that an upgrade brings its own shipped model.
        name = SHIPPED.name if folder == SHIPPED else version
        if self._folder_of(name) != self.serving():
            self._save([*self._history(), name])
        return version

    def rollback(self) -> str:
        """Serve the model that served before the last promotion, and return its version."""
        history = self._history()
        if not history:
            raise MoodwireError("there is no promotion to roll back: the shipped model is serving")
        manifest, _ = read_model(self._folder_of(history[-2]) if history[:-1] else SHIPPED)
        self._save(history[:-1])
        return manifest.version

    def _folder_of(self, name: str) -> Path:
        return SHIPPED if name == SHIPPED.name else self._folder / name

    def _refuse_namesake(self, manifest: Manifest, published: Path) -> None:
        if read_model(published)[0].files != manifest.files:
            raise MoodwireError(f"the registry holds another model named {manifest.version}")

    def _history(self) -> list[str]:
        try:
            stored = msgspec.json.decode(self._promotions.read_bytes(), type=_Promotions)
        except FileNotFoundError:
            return []
        except msgspec.DecodeError as error:
            raise MoodwireError(
                f"{self._promotions} is damaged ({error}); delete it and promote a model again"
            ) from None
        if stored.format > REGISTRY_FORMAT:
            raise MoodwireError(
                f"{self._promotions} has format {stored.format}, which is newer than "
                f"{REGISTRY_FORMAT}; upgrade Moodwire"
            )
        return stored.history

    def _save(self, history: list[str]) -> None:
        write_in_one_step(
            self._promotions, msgspec.json.encode(_Promotions(REGISTRY_FORMAT, history))
        )
