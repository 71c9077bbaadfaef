"""The providers that are built on a pretrained encoder: `encoder`, `fast` and `cascade`.

Training goes through `dataset` (context windows), `pseudo_labels` (soft labels from the encoder) and `training` (the
weights of a linear head, fitted by `regression`). Prediction needs only `head` and `providers`.
"""
