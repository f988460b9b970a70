"""Opening a user's file, with one clear line for whatever is wrong with it."""

import codecs
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from craniofacial.errors import Refusal


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a cause that is refused inside the block, such as "it is empty", into a sentence that names the file."""
    try:
        yield
    except Refusal as cause:
        raise Refusal(f"Cannot read {path.name}: {cause}.") from None


def check_file(path: Path, limit: float) -> None:
    """Refuse what is not a file of 1 to `limit` bytes."""
    if not path.exists():
        raise Refusal("it is a link to a file that is missing" if path.is_symlink() else "there is no such file")
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise Refusal("it is a folder")
    if not stat.S_ISREG(status.st_mode):
        raise Refusal("it is not an ordinary file")
    if status.st_size == 0:
        raise Refusal("it is empty")
    if status.st_size > limit:
        raise Refusal(f"it has {status.st_size / 2**20:,.0f} MB; the limit is {limit / 2**20:,.0f} MB")


def read_bytes(path: Path, limit: float) -> bytes:
    """A file's bytes, less a UTF-8 byte-order mark."""
    check_file(path, limit)
    data = path.read_bytes()
    if data.startswith(b"version https://git-lfs"):
        raise Refusal("it is a Git LFS pointer; fetch its content first")
    return data.removeprefix(codecs.BOM_UTF8)


@contextmanager
def text_lines(path: Path, limit: float) -> Iterator[Iterator[str]]:
    """The lines of a UTF-8 file."""
    check_file(path, limit)
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise Refusal('it is not UTF-8 text; save it as that (in Excel, "CSV UTF-8") or as .xlsx') from None
