"""The hyperparameters of the heads of `fast` and `encoder`."""

from typing import NamedTuple

from providers.algorithms.embedding.zero_shot import ENCODER_WEIGHTS, STATIC_WEIGHTS, ZeroShotWeights


class Hyperparameters(NamedTuple):
    """The settings in which the heads of `fast` and `encoder` differ."""

    embedding_scales: dict[str, float]
    """The kinds of embedding that the head reads, with the factor on each. "static" must come last."""
    anchor_logits: dict[str, float]
    """For the same kinds, the factor that converts the similarity to a meaning's anchors into an initial logit."""
    word_scale: float
    """The factor on the word and collocation features."""
    max_word_features: int
    pseudo_label_weight: float
    """A further factor on the sample weight of contexts that have no editorial label."""
    inverse_regularization: float
    default_inverse_temperature: float
    """The factor on all logits if there are too few editorial labels to calibrate it, and otherwise its prior value."""
    zero_shot_weights: ZeroShotWeights
    """The classifier of "other" that the regression corrects."""
    other_inverse_regularization: float


# Tuned on the training splits of CoarseWSD-20 and Senseval-2.
ENCODER_HYPERPARAMETERS = Hyperparameters(
    embedding_scales={"mention": 0.85, "window": 0.65, "static": 0.35},
    anchor_logits={"mention": 3, "window": 12, "static": 2.4},
    word_scale=0.15,
    max_word_features=300,
    pseudo_label_weight=0.3,
    inverse_regularization=12,
    default_inverse_temperature=1.4,
    zero_shot_weights=ENCODER_WEIGHTS,
    other_inverse_regularization=15,
)
FAST_HYPERPARAMETERS = Hyperparameters(
    embedding_scales={"static": 1},
    anchor_logits={"static": 6},
    word_scale=0.17,
    max_word_features=700,
    pseudo_label_weight=1,
    inverse_regularization=2.5,
    default_inverse_temperature=1.6,
    zero_shot_weights=STATIC_WEIGHTS,
    other_inverse_regularization=4,
)
