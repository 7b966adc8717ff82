import io
import tarfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.backup import archive
from plugins.module_utils.errors import Refusal
from plugins.module_utils.store import Store

STORED = Path(__file__).parent / "stored/format-1/backup.tar.gz"


def contents(directory):
    return {name: path.read_bytes() for name, path in archive.files_in(directory).items() if name != archive.MANIFEST}


def test_a_backup_of_format_1_opens_whole_and_packs_again(tmp_path):
    assert archive.unpack(STORED, tmp_path / "a")["format"] == 1
    assert list(Store(tmp_path / "a/store").nodes()) == ["ctl", "gpu01"]
    (tmp_path / "a" / archive.MANIFEST).unlink()
    archive.pack(tmp_path / "a", {}, tmp_path / "new")
    archive.unpack(tmp_path / "new", tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o600


@given(st.integers(0, 10**6), st.booleans())
def test_damage_is_refused_unless_every_file_is_whole(tmp_path_factory, position, cut):
    directory, data = tmp_path_factory.mktemp("backup"), bytearray(STORED.read_bytes())
    position %= len(data)
    data[position] ^= 0x10
    (directory / "damaged").write_bytes(data[:position] if cut else data)
    manifest = archive.unpack(STORED, directory / "sound")
    try:
        assert archive.unpack(directory / "damaged", directory / "found") == manifest
    except Refusal:
        return
    assert contents(directory / "found") == contents(directory / "sound")


@pytest.mark.parametrize(("name", "kind"), [("../out", tarfile.REGTYPE), ("store", tarfile.SYMTYPE)])
def test_nothing_is_written_outside(tmp_path, name, kind):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = kind, str(tmp_path)
    with tarfile.open(tmp_path / "bad", "w:gz") as tar:
        tar.addfile(entry, io.BytesIO())
    with pytest.raises(Refusal, match="not a plain file"):
        archive.unpack(tmp_path / "bad", tmp_path / "in")
    assert [path.name for path in tmp_path.iterdir()] == ["bad"]
