"""The words for an imported stretch: the file's own, then the user's, then those that its path suggests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from enose_drivers.files import ParseResult, Tag
from enosed import labels
from enosed.datasets.path_labels import PathLabels, matched_words
from enosed.errors import BadInput

UNLABELLED = "unlabelled"


@dataclass(frozen=True)
class LabelOptions:
    """The user's words, for what a file lacks. Each field is the command-line option of the same name."""

    label: str | None = None
    category: str | None = None
    freshness: str | None = None
    group: str | None = None
    label_from: str | None = None
    pattern: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)


class Labeller:
    """Completes the tags of one file."""

    def __init__(self, path: Path, contents: ParseResult, given: LabelOptions, path_labels: PathLabels) -> None:
        self._path, self._contents, self._given, self._path_labels = path, contents, given, path_labels
        self._matched = matched_words(given.pattern, path)
        self._rename = {labels.key(old): new for old, new in given.rename.items()}
        self._has_labels = any(tag.label and not tag.unset for stream in contents.streams for tag in stream.tags)
        self._filled_in = False
        self._placeholder: str | None = None

    def complete(self, tags: Sequence[Tag]) -> list[Tag]:
        """The tags of one session, complete and clean."""
        named = {tag.label for tag in tags if tag.label and not tag.unset}
        return [self._cleaned(self._labelled(tag, len(named)), tag) for tag in tags]

    def report(self) -> None:
        """Report where the file's own label stood, though the user may have meant another."""
        if self._placeholder:
            self._contents.warn(
                f"{self._placeholder!r} is a placeholder, and becomes one label with every other file's. "
                f"Name the smell with --rename '{self._placeholder}=NAME'"
            )
        if self._given.label and not self._filled_in:
            self._contents.warn("--label was not used, as the file has labels of its own; --rename changes one")

    def _labelled(self, tag: Tag, named: int) -> Tag:
        if tag.label and not (tag.vague and named == 1):
            return tag
        if label := self._matched.get("label") or (None if tag.label else self._given.label):
            self._filled_in = True
            return tag._replace(label=label, vague=False)
        if self._given.label_from or not self._has_labels:
            return tag._replace(label=self._label_in_path(), vague=False)
        return tag if tag.label else tag._replace(label=UNLABELLED, unset=True)

    def _label_in_path(self) -> str:
        if self._contents.text_columns and not self._given.label_from:
            raise BadInput(
                f"{self._path}: does column {self._contents.text_columns[0]!r} hold the labels? If so, name it with "
                "--label-column. If not, say --label, or --label-from name or folder."
            )
        label, source = self._path_labels(self._path)
        self._contents.note(f"label {label!r} from the {source}")
        return label

    def _cleaned(self, tag: Tag, written: Tag) -> Tag:
        renamed = labels.key(tag.label or "") in self._rename
        if tag.vague and not renamed:
            self._placeholder = self._placeholder or tag.label
        label = self._word(tag.label, "label")
        # Clean air in a file of fruit is not a fruit.
        given = {} if label == labels.AIR and written.label else vars(self._given) | self._matched
        return Tag(
            label,
            self._word(tag.category or given.get("category"), "category"),
            self._word(tag.freshness or given.get("freshness"), "freshness"),
            tag.group or self._matched.get("group") or self._given.group,
            unset=tag.unset and not renamed,
        )

    def _word(self, text: str | None, what: str) -> str | None:
        try:
            return labels.clean(self._rename.get(labels.key(text), text), what) if text else None
        except BadInput as error:
            raise BadInput(f"{self._path}: {error} --rename OLD=NEW changes a file's word.") from None
