"""The files of a data set, and the pictures that labels mean."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath

from edgeglyph.sources.files import files_under
from edgeglyph.sources.pictures import SUFFIXES


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._files: list[Path] | None = None
        self._pictures_by_stem: dict[str, list[Path]] = defaultdict(list)

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self._scan() if path.suffix.lower() in suffixes]

    def picture_named(self, name: str, label_file: Path) -> Path:
        """The picture that a label file names, even by a path from the machine where it was labelled."""
        written = PureWindowsPath(name.strip())
        direct = label_file.parent / written.as_posix()
        if direct.is_file():
            return direct
        self._scan()
        stem = written.stem if written.suffix.lower() in SUFFIXES else written.name
        candidates = self._pictures_by_stem[stem.lower()]
        if written.parent.name and not written.root:
            candidates = [path for path in candidates if path.parent.name.lower() == written.parent.name.lower()]
        same_name = [path for path in candidates if path.name.lower() == written.name.lower()]
        if found := _likeliest(same_name or candidates, label_file.parent / written.as_posix()):
            return found
        raise ValueError(f"no picture {name[:200]!r} in {self.root}")

    def picture_beside(self, label_file: Path) -> Path | None:
        """The picture with a label file's own name, in this or a parallel folder."""
        self._scan()
        return _likeliest(self._pictures_by_stem[label_file.stem.lower()], label_file)

    def _scan(self) -> list[Path]:
        if self._files is None:
            self._files = list(files_under(self.root))
            for path in self.with_suffix(*SUFFIXES):
                self._pictures_by_stem[path.stem.lower()].append(path)
        return self._files


def _likeliest(candidates: list[Path], near: Path) -> Path | None:
    def distance(path: Path) -> int:
        return len(set(path.parent.parts) ^ set(near.parent.parts))

    ranked = sorted(candidates, key=distance)
    if len(ranked) > 1 and distance(ranked[0]) == distance(ranked[1]):
        raise ValueError(f"cannot tell whether {ranked[0]} or {ranked[1]} is meant")
    return ranked[0] if ranked else None
