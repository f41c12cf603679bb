"""`os.path` and `pathlib` on POSIX, so far as they do not look at the disk."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .primitives import Strict, assume, granted, known, like, some, unmodelled


def path_text(path: Any) -> str:
    if isinstance(path, PurePath):
        return path._text
    if path is None or isinstance(path, (int, float, list, tuple, dict)):
        raise TypeError("a path is needed")
    if not isinstance(path, str):
        unmodelled("such a path")
    return "" + path


def posix_text(path: Any) -> str:
    granted("posix")
    return path_text(path)


def joined_path(path: str, parts: tuple[Any, ...]) -> str:
    for given in parts:
        more = path_text(given)
        path = more if more.startswith("/") else path + more if path == "" or path.endswith("/") else path + "/" + more
    return path


def root_of(path: str) -> str:
    return "" if not path.startswith("/") else "//" if path.startswith("//") and not path.startswith("///") else "/"


def is_tidy(path: str) -> bool:
    return not (path == "" or "//" in path or "/./" in path or path.startswith("./") or path.endswith(("/", "/.")))


def tidied(path: str) -> str:
    """Without empty parts and those that are a dot."""
    if known(path):
        return root_of(path) + "/".join([it for it in path.split("/") if it not in ("", ".")]) or "."
    tidy = some("a tidied path", str, path)
    assume(lambda: 0 < len(tidy) <= max(len(path), 1) and tidy.startswith("/") == path.startswith("/"))
    assume(lambda: not is_tidy(path) or tidy == path)
    return tidy


def os_fspath(path: Any) -> str:
    return path_text(path)


def os_path_join(a: Any, /, *more: Any) -> str:
    return joined_path(posix_text(a), more)


def os_path_isabs(s: Any) -> bool:
    return posix_text(s).startswith("/")


def os_path_basename(p: Any) -> str:
    return posix_text(p).rpartition("/")[2]


def os_path_dirname(p: Any) -> str:
    before, slash, _ = posix_text(p).rpartition("/")
    return before.rstrip("/") or before + slash


def os_path_split(p: Any) -> tuple[str, str]:
    return os_path_dirname(p), os_path_basename(p)


def os_path_splitext(p: Any) -> tuple[str, str]:
    path = posix_text(p)
    before, dot, after = path.rpartition(".")
    if "/" in after or not before.rpartition("/")[2].strip("."):
        return path, ""
    return before, dot + after


def os_path_normpath(path: Any) -> str:
    text = posix_text(path)
    if "\0" in text and known(text):
        unmodelled("a path with a null character")
    if not known(text):
        normal = some("os.path.normpath", str, text)
        assume(lambda: 0 < len(normal) <= max(len(text), 1) and normal.startswith("/") == text.startswith("/"))
        assume(lambda: not is_tidy(text) or ".." in text or "\0" in text or normal == text)
        return normal
    kept: list[str] = []
    for name in text.split("/"):
        if name == ".." and kept and kept[-1] != "..":
            kept.pop()
        elif name not in ("", ".") and not (name == ".." and text.startswith("/")):
            kept.append(name)
    return root_of(text) + "/".join(kept) or "."


def os_path_abspath(path: Any) -> str:
    if not os_path_isabs(path):
        unmodelled("the working directory")
    return os_path_normpath(path)


def os_path_commonprefix(m: Any, /) -> str:
    if not isinstance(m, (list, tuple)) or not all(isinstance(it, str) for it in m):
        unmodelled("the common prefix of these values")
    if not m:
        return ""
    first, last = min(m), max(m)
    return first[: next((at for at in range(len(first)) if first[at] != last[at : at + 1]), len(first))]  # type: ignore[no-any-return]


def names_in(path: str) -> list[str]:
    return [it for it in path.split("/") if it not in ("", ".")]


def shared_count(rows: list[list[str]]) -> int:
    least = min([len(it) for it in rows])
    return next((at for at in range(least) if any(it[at] != rows[0][at] for it in rows)), least)


def os_path_commonpath(paths: object) -> str:
    if not isinstance(paths, (list, tuple)):
        unmodelled("the common path of these values")
    texts = [posix_text(it) for it in paths]
    if not texts or any(it.startswith("/") != texts[0].startswith("/") for it in texts):
        raise ValueError("there are no paths, or only some are absolute")
    if not known(texts):
        return some("os.path.commonpath", str, texts)
    rows = [names_in(it) for it in texts]
    return root_of(texts[0])[:1] + "/".join(rows[0][: shared_count(rows)])


def os_path_relpath(path: Any, start: Any) -> str:
    if posix_text(path) == "":
        raise ValueError("the path is empty")
    target, base = os_path_abspath(path), os_path_abspath(start)
    if not known(target, base):
        return some("os.path.relpath", str, target, base)
    rows = [names_in(target), names_in(base)]
    shared = shared_count(rows)
    return "/".join([".."] * (len(rows[1]) - shared) + rows[0][shared:]) or "."


def constant_os_sep() -> str:
    return posix_text("/")


def constant_os_path_sep() -> str:
    return posix_text("/")


class Parents:
    """It has each attribute of the real class."""

    def __init__(self, paths: list[PurePath]) -> None:
        self._paths = paths

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> PurePath:
        if not isinstance(index, int):
            unmodelled("such an index")
        return self._paths[index]

    def __iter__(self) -> Any:
        return iter(self._paths)

    def index(self, *arguments: Any, **named: Any) -> int:
        unmodelled("`index` of the parents")

    def count(self, value: Any) -> int:
        return self._paths.count(value)


@dataclass
class PurePath:
    _text: str

    def __str__(self) -> str:
        return self._text

    def as_posix(self) -> str:
        return self._text

    def is_absolute(self) -> bool:
        return self._text.startswith("/")

    def _order(self, other: PurePath) -> int:
        unmodelled("the order of paths")

    def joinpath(self, *parts: Any) -> PurePath:
        written = joined_path(self._text, parts)
        path = tidied(written)
        assume(
            lambda: (
                self._text == "."
                or written[: len(self._text) + 1] != self._text + "/"
                or self._text.endswith("/")
                or path.startswith(self._text)
            )
        )
        return like(self, path)

    def __truediv__(self, other: str | PurePath) -> PurePath:
        return self.joinpath(other)

    def __rtruediv__(self, other: str) -> PurePath:
        return like(self, tidied(joined_path(other, (self,))))

    @property
    def root(self) -> str:
        return root_of(self._text)

    @property
    def anchor(self) -> str:
        return root_of(self._text)

    @property
    def parts(self) -> tuple[str, ...]:
        root = root_of(self._text)
        return ((root,) if root else ()) + (tuple(self._text[len(root) :].split("/")) if self.name else ())

    @property
    def name(self) -> str:
        return "" if self._text == "." else self._text.rpartition("/")[2]

    @property
    def parent(self) -> PurePath:
        before, slash, _ = self._text.rpartition("/")
        return like(self, before + slash if before in ("", "/") and slash else before or ".")

    @property
    def parents(self) -> Parents:
        names = names_in(self._text)
        return Parents([like(self, self.root + "/".join(names[:count]) or ".") for count in range(len(names))[::-1]])

    @property
    def suffix(self) -> str:
        before, dot, after = self.name.rpartition(".")
        # Python 3.14 counts a dot at the end, and none of those at the start.
        if before and (not after or self.name.startswith("..")) and self.name != "..":
            return dot + after if some("whether dots count as in 3.14", bool, self.name) else ""
        return dot + after if before and after else ""

    @property
    def stem(self) -> str:
        return self.name[: len(self.name) - len(self.suffix)]

    @property
    def suffixes(self) -> list[str]:
        if self.name.endswith(".") and some("whether a last dot counts as in 3.14", bool, self.name):
            return []
        return ["." + it for it in self.name.lstrip(".").split(".")[1:]]

    def with_name(self, name: str) -> PurePath:
        if not self.name or name in ("", ".") or "/" in name:
            if self.name and name.startswith("./") and "/" in name:
                unmodelled("such a name")
            raise ValueError("the path has no name, or the new one is not a name")
        return like(self, self._text[: len(self._text) - len(self.name)] + name)

    def with_stem(self, stem: str) -> PurePath:
        if not stem:
            unmodelled("an empty stem")
        return self.with_name(stem + self.suffix)

    def with_suffix(self, suffix: str) -> PurePath:
        if suffix == "." or (self.stem == "." and not suffix):
            unmodelled("a dot alone")
        if "/" in suffix or (suffix and not suffix.startswith(".")):
            raise ValueError("that is not a suffix")
        return self.with_name(self.stem + suffix)

    def _below(self, other: str | PurePath) -> str | None:
        base = tidied(other) if isinstance(other, str) else other._text
        start = "" if base == "." else base if base.endswith("/") else base + "/"
        if self._text == base:
            return "."
        return self._text[len(start) :] if self._text.startswith(start) and self.root == root_of(base) else None

    def is_relative_to(self, other: Strict[str | PurePath], /) -> bool:
        return self._below(other) is not None

    def relative_to(self, other: Strict[str | PurePath], /) -> PurePath:
        rest = self._below(other)
        if rest is None:
            raise ValueError("the path is not below the other")
        return like(self, rest)


class Path(PurePath):
    """The real class has more methods, which are not modelled."""


def pathlib_PurePosixPath(*parts: Any) -> PurePath:
    return PurePath(tidied(joined_path("", parts)))


def pathlib_PurePath(*parts: Any) -> PurePath:
    granted("posix")
    return pathlib_PurePosixPath(*parts)


def pathlib_Path(*parts: Any) -> Path:
    return Path(pathlib_PurePath(*parts)._text)


def pathlib_PosixPath(*parts: Any) -> Path:
    return pathlib_Path(*parts)
