"""The two meaning ids that stand for no listed meaning. Real ids are positive."""

OTHER_MEANING_ID = 0
"""Any meaning that is not listed and, in binary mode, every meaning but the target.

Training examples, models, answers and evaluation all use it. The API reports it as `"meaning": "other"` with
`"meaning_id": null`.
"""
ABSTAINED_ID = -1
"""The provider declines to answer."""
