"""What a comparison found, as `results.json` holds it. Figures run from 0 to 1."""

from typing import Any

from msgspec import Struct

from moodwire.posts.record import Label
from moodwire.training.compare.pipeline import Recipe
from moodwire.training.metrics import Figures

RESULTS_FORMAT = 1


class ChangedPost(Struct):
    text: str
    label: Label
    # None if the post was skipped.
    without_step: Label | None
    with_step: Label | None


class Ablation(Struct):
    """What a text step adds to the recipe's other steps."""

    in_recipe: bool
    accuracy_gained: float
    macro_f1_gained: float
    fixed: int
    broken: int
    fixed_posts: list[ChangedPost]
    broken_posts: list[ChangedPost]


class Result(Figures, kw_only=True):
    recipe: Recipe
    training_seconds: float
    posts_per_second: float
    # What the grid search chose, in each fold.
    chosen: list[dict[str, Any]]
    ablation: dict[str, Ablation]


class Failure(Struct):
    recipe: Recipe
    error: str


class Comparison(Struct):
    file: str
    test: str | None
    folds: int | None
    training_posts: int
    held_out_posts: int
    labels: list[Label]
    lexicons: list[str]
    # The version that the recipe `cnn` measures.
    model: str
    seed: int
    recipes: dict[str, Result | Failure] = {}
    format: int = RESULTS_FORMAT

    @property
    def ranked(self) -> dict[str, Result]:
        done = [(name, one) for name, one in self.recipes.items() if isinstance(one, Result)]
        return dict(sorted(done, key=lambda named: -named[1].macro_f1))

    @property
    def failures(self) -> dict[str, Failure]:
        return {name: one for name, one in self.recipes.items() if isinstance(one, Failure)}

    @property
    def method(self) -> str:
        if self.test is None:
            posts = f"{self.held_out_posts:,} posts of {self.file}"
            return f"{self.folds}-fold cross-validation on {posts}"
        return (
            f"Trained on {self.training_posts:,} posts of {self.file}, "
            f"tested on {self.held_out_posts:,} of {self.test}"
        )
