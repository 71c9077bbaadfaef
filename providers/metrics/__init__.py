"""The statistics of evaluation: accuracy, agreement between editors, error analysis and the utility of abstaining."""
