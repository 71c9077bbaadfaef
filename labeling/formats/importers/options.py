"""The options of an import."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """The options for importing an examples file. An empty string means that the option is not set."""

    split: str = ""
    """The split of all rows, `train` or `test`. By default each row gives its own, or else it is `train`."""
    test_set_name: str = ""
    """The test set of all rows. It implies the split `test`."""
    language: str = ""
    """The language code of all terms in the file. New terms get it, and existing terms must have it."""
    term_name: str = ""
    """The term of the rows that neither name nor mark one."""
    editor_name: str = ""
    """The editor of the labels for which the file names none."""
    senseval_key: str = ""
    """The text of a Senseval key file, which gives the labels of the rows."""

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Read the options from `values`, which has the keys of `to_dict`. Other keys and None values are ignored."""
        return cls(
            split=values.get("split") or "",
            test_set_name=values.get("test_set") or "",
            language=values.get("language") or "",
            term_name=values.get("term") or "",
            editor_name=values.get("editor") or "",
            senseval_key=values.get("key") or "",
        )

    def to_dict(self) -> dict[str, str]:
        """Return the options that are set, for `Upload.options`. The keys are a stored format and must not change."""
        values = {
            "split": self.split,
            "test_set": self.test_set_name,
            "language": self.language,
            "term": self.term_name,
            "editor": self.editor_name,
            "key": self.senseval_key,
        }
        return {key: value for key, value in values.items() if value}


DEFAULT_OPTIONS = ImportOptions()
