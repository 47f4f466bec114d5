import pytest
from thermal_support import survivors_of_damage

from corewise.errors import InputError
from corewise.thermal.simulator.task_file import read_tasks

CLEAN = "arrival_s,work_s,watts\n0,1.5,12\n0.25,2,5\n"


def read(folder, text):
    (folder / "tasks.csv").write_bytes(text.encode())
    stream = read_tasks(folder / "tasks.csv")
    return list(zip(stream.arrival_s, stream.work_s, stream.watts, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
        CLEAN.replace(",", ";"),
        "arrival_s,work_s,watts\n1700000000.1,1.5,12\n1700000000.35,2,5\n",
        "sep=,\nJobs of the week,,\n" + CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\n# Tuesday's jobs\n,,\n" + CLEAN + "\n,,\n# the end\n",
        'Name,Watts,"Work (s)",Arrival s,\n"b, the second",5,2,0.25,\n#1,12,1.5,0,\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_same_tasks(tmp_path, text):
    assert read(tmp_path, text) == [(0, 1.5, 12), (0.25, 2, 5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no tasks"),
        ("arrival_s,work_s,watts\n", "holds no tasks"),
        ("0,1,12\n", r":1: .*lacks arrival_s"),
        ("\narrival_s,work_ms,watts\n0,1,12\n", r":2: .*lacks work_s"),
        ("arrival_s,work_s,watts,watts\n0,1,12,5\n", ":1: .*watts twice"),
        ("name,arrival_s,work_s,watts\na,0,1,5\nTotal,0,1,5\n", ":3: 'Total' looks like a sum"),
        (CLEAN + "1,1\n", ":4: expected 3 columns, and found 2"),
        (CLEAN + "1,1,5,12\n", ":4: expected 3 columns, and found 4"),
        (CLEAN + "1,,5\n", ":4: work_s is ''"),
        (CLEAN + "#N/A,1,5\n", ":4: arrival_s is '#N/A'"),
        (CLEAN + "1,nan,5\n", ":4: work_s is 'nan'"),
        (CLEAN + "1,0,5\n", ":4: work_s is 0, and must be"),
        (CLEAN + "1,1,12000\n", ":4: watts is 12000, and must be"),
        ("arrival_s;work_s;watts\n0;1,500;12\n", ":2: work_s is '1,500'"),
    ],
)
def test_a_mistake_gets_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_damaged_file_gives_tasks_or_a_message(tmp_path):
    (path := tmp_path / "tasks.csv").write_text(CLEAN)
    for stream in survivors_of_damage(path, lambda: read_tasks(path), tries=300):
        assert stream.arrival_s.min() >= 0 and 0 < stream.work_s.min() <= stream.work_s.max() <= 1e6
