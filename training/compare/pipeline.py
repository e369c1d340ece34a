"""A recipe, and the scikit-learn pipeline that it stands for."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from scipy import sparse
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from moodwire.models.registry import SHIPPED
from moodwire.training.compare.classifiers import CLASSIFIERS
from moodwire.training.compare.documents import Classes
from moodwire.training.compare.features import Features, build_features
from moodwire.training.compare.lexicon import Lexicon
from moodwire.training.compare.steps import Step, TextSteps

MAX_GRID_POINTS = 1000
# A classifier that needs a dense matrix could not hold one of every n-gram.
_DENSE_COLUMNS = 1000


class Recipe(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    classifier: str
    description: str = ""
    steps: tuple[Step, ...] = ()
    features: Features = Features()
    # The classifier's own parameters.
    options: dict[str, Any] = {}
    # Values to choose among, by the dotted path of a setting, such as "options.C".
    grid: dict[str, Annotated[list[Any], Meta(min_length=1)]] = {}

    def __post_init__(self) -> None:
        if self.classifier not in CLASSIFIERS:
            raise ValueError(f"no classifier {self.classifier!r}; use {', '.join(CLASSIFIERS)}")
        features = msgspec.structs.replace(self.features, best=None)
        if self.reads in ("features", "dense"):
            if features == Features():
                raise ValueError(f"{self.classifier} needs features, as in features.words = {{}}")
        elif self.features != Features():
            raise ValueError(f"{self.classifier} makes its own features; remove them")
        if self.reads == "text" and self.steps:
            raise ValueError(f"{self.classifier} cleans the text itself; remove the steps")
        if self.classifier == "multinomial-nb" and features.vectors:
            raise ValueError("multinomial-nb needs counts, not vectors; try gaussian-nb")
        if self.classifier == "cnn" and self.options:
            raise ValueError("cnn has no options; --model names another model")
        try:
            CLASSIFIERS[self.classifier].build(**self.options)
        except (TypeError, msgspec.ValidationError) as error:
            raise ValueError(f"wrong options for {self.classifier}: {error}") from None
        if len(ParameterGrid(self.grid)) > MAX_GRID_POINTS:
            raise ValueError(f"the grid has over {MAX_GRID_POINTS:,} points; try fewer values")

    @property
    def reads(self) -> str:
        return CLASSIFIERS[self.classifier].reads

    def candidates(self) -> list[tuple[dict[str, Any], "Recipe"]]:
        """Each point of the grid, with the recipe that has those settings."""
        return [(point, self._with(point)) for point in ParameterGrid(self.grid)]

    def with_usual_grid(self) -> "Recipe":
        usual = {f"options.{key}": one for key, one in CLASSIFIERS[self.classifier].grid.items()}
        return msgspec.structs.replace(self, grid=self.grid or usual)

    def _with(self, settings: dict[str, Any]) -> "Recipe":
        plain = msgspec.to_builtins(msgspec.structs.replace(self, grid={}))
        for path, value in settings.items():
            *parents, key = path.split(".")
            table = plain
            for parent in parents:
                table = table.setdefault(parent, {})
                if not isinstance(table, dict):
                    raise msgspec.ValidationError(f"the grid's {path} is not a setting")
            table[key] = value
        return msgspec.convert(plain, Recipe)


class Resources(Struct, frozen=True):
    """What a pipeline takes from the run, and not from its recipe."""

    seed: int = 0
    # With none, one is learned from the training posts.
    lexicon: Lexicon = ()
    model: Path = SHIPPED


def build_pipeline(recipe: Recipe, resources: Resources) -> Pipeline:
    """Fits and predicts on documents. `pipeline[:-1]` gives the features, `[-1]` the classifier."""
    stages = []
    if recipe.reads != "text":
        stages.append(("text", TextSteps(recipe.steps)))
    if recipe.reads in ("features", "dense"):
        features = recipe.features
        union = build_features(features, recipe.steps, resources.lexicon, resources.seed)
        stages.append(("features", union))
        densify = recipe.reads == "dense" and (features.words or features.characters)
        if best := features.best or (densify and _DENSE_COLUMNS):
            stages.append(("best", SelectKBest(_f_values, k=best)))
        if densify:
            stages.append(("dense", FunctionTransformer(sparse.csr_matrix.toarray)))
    classifier = CLASSIFIERS[recipe.classifier].build(**recipe.options)
    from_run = {"random_state": resources.seed, "folder": resources.model}
    taken = (from_run.keys() & classifier.get_params().keys()) - recipe.options.keys()
    classifier.set_params(**{name: from_run[name] for name in taken})
    return Pipeline([*stages, ("classifier", classifier)])


def _f_values(features: Any, classes: Classes) -> Any:
    # A constant column draws a warning, and comes last as it should.
    with warnings.catch_warnings(action="ignore"):
        return f_classif(features, classes)
