"""Marking a model version as damaged when its file cannot be read."""

import pytest
from django.db import connection

from labeling.serving.model_cache import read_model_file
from labeling.serving.models import ModelFile
from labeling.serving.services import get_damaged_versions
from providers.model import UnreadableModelError


@pytest.mark.parametrize("is_repaired_concurrently", [False, True])
def test_a_corrupt_model_is_marked_damaged_unless_repaired_concurrently(trained_queen, is_repaired_concurrently):
    version = trained_queen.versions.first()
    valid_content = read_model_file(version.pk, version.digest)
    model_file = ModelFile.objects.filter(version=version)
    model_file.update(content=b"corrupt")

    def repair_before_marking(execute, sql, *execute_arguments):
        """Restore the file between the failed read and the UPDATE that marks the version as damaged."""
        if is_repaired_concurrently and sql.startswith('UPDATE "serving_modelversion"'):
            model_file.update(content=valid_content)
        return execute(sql, *execute_arguments)

    with connection.execute_wrapper(repair_before_marking), pytest.raises(UnreadableModelError):
        read_model_file(version.pk, version.digest)
    assert get_damaged_versions().exists() != is_repaired_concurrently
