"""What an output's name promises: a format, and perhaps a compression around it."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from latentia.core.errors import LatentiaError
from latentia.core.storage.atomic import replacing
from latentia.io import packing

_PACKINGS = {*packing.SUFFIXES, ".zip"}
_TABLES = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_TABLES |= {".json": "json", ".xlsx": "xlsx", ".parquet": "parquet", ".pq": "parquet"}
#: Formats that other programs expect of a name. Any other name, such as out.txt, promises nothing.
_NOT_WRITTEN = """
.xls .xlsm .xlsb .ods .numbers .sav .zsav .por .dta .sas7bdat .xpt .rds .rda .rdata .mat
.feather .arrow .ipc .orc .avro .h5 .hdf5 .nc .npy .npz .mtx .pkl .pickle .safetensors
.db .sqlite .sqlite3 .duckdb .sql .dbf .mdb .accdb .xml .yaml .yml .toml
.pdf .doc .docx .odt .rtf .pptx .html .htm .md .tex .png .jpg .jpeg .svg
.tar .tgz .7z .rar .lz4 .lzma .br .z
"""
_GZIP_LEVEL = 6  # the gzip program's; Python's 9 is much slower for little gain


def unpacked_name(path: Path) -> Path:
    """Return a name without any extension that names a compression."""
    return Path(path.stem) if path.suffix.lower() in _PACKINGS else path


def promised_format(path: Path) -> str | None:
    """Return the format of table that a name asks for, if any. Refuse one that is not written."""
    inner = unpacked_name(path)
    suffix = inner.suffix.lower()
    if suffix in _NOT_WRITTEN.split():
        raise LatentiaError(
            f"{path}: Latentia does not write {suffix} files. For a table, end the name in .csv, "
            ".tsv, .jsonl, .json, .xlsx or .parquet."
        )
    if inner != path and (suffix in _PACKINGS or _TABLES.get(suffix) in ("xlsx", "parquet")):
        raise LatentiaError(f"{path}: a {suffix} file is compressed already. Name it {inner}.")
    return _TABLES.get(suffix)


def check_name(path: Path, what: str, *own: str) -> None:
    """Refuse a name that promises another format, for an output that is not a table.

    ``own`` are the extensions that suit ``what`` is written, the usual one first.
    """
    suffix = unpacked_name(path).suffix.lower()
    if suffix not in own and suffix in {*_TABLES, *_NOT_WRITTEN.split(), *_PACKINGS}:
        raise LatentiaError(
            f"{path}: {what} cannot be written as a {suffix} file. End the name in {own[0]}."
        )


@contextmanager
def _in_zip(stream: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    member = zipfile.ZipInfo(name.encode(errors="replace").decode())
    member.compress_type = zipfile.ZIP_DEFLATED
    member.external_attr = 0o644 << 16
    with zipfile.ZipFile(stream, "w") as archive, archive.open(member, "w", force_zip64=True) as to:
        yield to


def _packer(stream: IO[bytes], path: Path, default_suffix: str) -> AbstractContextManager[Any]:
    """Return a stream that compresses into ``stream``. It records no time, so runs agree."""
    match path.suffix.lower():
        case ".gz" | ".gzip":
            return gzip.GzipFile("", "wb", _GZIP_LEVEL, stream, mtime=0)
        case ".bz2":
            return bz2.BZ2File(stream, "wb")
        case ".xz":
            return lzma.LZMAFile(stream, "wb")
        case ".zst" | ".zstd":
            import zstandard

            return zstandard.ZstdCompressor(write_checksum=True).stream_writer(
                stream, closefd=False
            )
        case ".zip":
            inner = unpacked_name(path)
            return _in_zip(stream, inner.name if inner.suffix else inner.name + default_suffix)
    return nullcontext(stream)


@contextmanager
def replacing_packed(path: Path, default_suffix: str = "") -> Iterator[IO[bytes]]:
    """Open an output as ``replacing`` does, with the compression that its name asks for.

    The one file in ``a.csv.zip`` is ``a.csv``. That in ``a.zip`` ends in ``default_suffix``.
    """
    with replacing(path) as stream, _packer(stream, path, default_suffix) as packed:
        yield packed
