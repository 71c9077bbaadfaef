"""The dashboard's figures for label noise, on the counts of the ClearSense paper."""

from labeling.evaluation.accuracy import build_noise_rows
from labeling.evaluation.coverage import Coverage


def test_noise_and_the_accuracy_ceiling_match_the_paper():
    coverage = Coverage(
        context_count=3183,
        unjudged_count=0,
        cannot_tell_count=167,
        disputed_count=0,
        other_count=110,
        untrained_count=0,
        program_judged_count=0,
        training_overlap_count=0,
        double_labelled_count=0,
        confirmed_count=0,
    )
    percentages = [round(100 * row["share"], 1) for row in build_noise_rows(coverage, unanswerable_count=110)]
    assert percentages == [5.2, 3.5, 8.7, 96.4]
