import pytest

from esplan.runtime.errors import EsplanError
from esplan.storage.disk import Damaged
from esplan.storage.log import Changes, LogReader, create_log, log_path

FIRST = Changes(0, 5, ["a", "b"], [1, 4], [None, "left"], [], [b'{"x":1}', None])
SECOND = Changes(2, 6, ["a"], [2], [None], [0], [b'{"x":\n2}'])


def reopen(folder, seq_no=0):
    reader = LogReader(folder, 0)
    return list(reader.after(seq_no)), reader.resume()


@pytest.fixture
def written(tmp_path):
    """The file, and where its first record ends."""
    create_log(tmp_path, 0)
    log = reopen(tmp_path)[1]
    log.append(FIRST)
    middle = log.size
    log.append(SECOND)
    return log_path(tmp_path, 0), middle


def test_records_come_back_from_where_the_commit_ends(written, tmp_path):
    assert reopen(tmp_path)[0] == [FIRST, SECOND]
    assert reopen(tmp_path, 2)[0] == [SECOND]


def test_a_torn_tail_is_dropped_and_written_over(written, tmp_path):
    path, middle = written
    whole = path.read_bytes()
    for tail in [whole[middle:end] for end in range(middle, len(whole), 5)] + [bytes(700)]:
        path.write_bytes(whole[:middle] + tail)
        records, log = reopen(tmp_path)
        assert records == [FIRST]
        log.append(SECOND)
        assert path.read_bytes() == whole


def test_any_changed_byte_is_reported(written, tmp_path):
    path, whole = written[0], written[0].read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :])
        with pytest.raises(EsplanError, match=path.name):
            reopen(tmp_path)


def test_only_the_last_file_may_be_torn(written, tmp_path):
    reopen(tmp_path)[1].roll()
    written[0].write_bytes(written[0].read_bytes()[:-1])
    with pytest.raises(Damaged, match="cut short"):
        reopen(tmp_path)
