from typing import Annotated, Literal

from msgspec import Meta, Struct

from moodwire.training.active.settings import Seed

StudyClassifier = Literal["svm", "random-forest", "naive-bayes", "knn", "decision-tree", "cnn"]


class StudySettings(Struct, frozen=True):
    runs: Annotated[
        int, Meta(ge=1, le=10_000, description="Times to repeat it, each on a new draw of posts.")
    ] = 100
    classifier: Annotated[
        StudyClassifier, Meta(description="cnn fine-tunes the serving model; the others are new.")
    ] = "svm"
    analyzer: Annotated[
        Literal["word", "char"], Meta(description="What the n-grams are made of.")
    ] = "word"
    ngrams: Annotated[
        Annotated[int, Meta(ge=1, le=10)] | None,
        Meta(description="The longest n-gram.  [default: 2 words, or 4 characters]"),
    ] = None
    stem: Annotated[
        bool | None, Meta(description="Stem the words.  [default: only in Turkish posts]")
    ] = None
    period: Annotated[
        Literal["year", "quarter", "month"], Meta(description="The length of a period.")
    ] = "year"
    base_period: Annotated[
        str | int | None,
        Meta(description="Such as 2012, 2012-Q1 or 2012-03.  [default: the first large enough]"),
    ] = None
    base_size: Annotated[int, Meta(ge=10, description="Posts of the base period.")] = 500
    test_size: Annotated[int, Meta(ge=10, description="Test posts of each later period.")] = 300
    pool_size: Annotated[int, Meta(ge=2, description="Posts to choose from, in each.")] = 200
    budget: Annotated[int, Meta(ge=1, description="Posts that a strategy chooses.")] = 50
    queue_line: Annotated[
        bool, Meta(description="Add a seventh line, for the review queue's own strategy.")
    ] = False
    seed: Seed = 0
