from pathlib import Path

import pytest
from typer.main import get_command

from steelyard.cli.app import app

pytestmark = pytest.mark.slow


ROWS = "label,old,new\n1,0.9,0.9\n1,0.2,0.8\n0,0.6,0.3\n0,0.1,0.1\n"
CONFIG = 'files = "p.csv"\ntruth = "label"\nscore = ["old", "new"]\npositive = 1\n'


@pytest.fixture
def configured(command):
    command.write(p_csv=ROWS, c_toml=CONFIG)
    return command


def test_a_file_gives_the_same_report_as_flags(configured):
    configured.write(c_toml=CONFIG + "max-fpr = 0.5\nlevel = 0.9\ndrop-missing = true\n")
    flags = "p.csv --truth label --score old --score new --positive 1 --max-fpr 0.5 --level 0.9"
    report = configured.report("detect --config c.toml")
    assert report == configured.report(f"detect {flags} --drop-missing")
    assert report.values_of("roc_auc") == {"old": 0.75, "new": 1}


@pytest.mark.parametrize(
    "line", ["q.csv --score old --config c.toml", "--config c.toml q.csv --score old"]
)
def test_flags_win_wherever_they_stand(configured, line):
    configured.write(q_csv="label,old\n1,0.1\n0,0.9\n")
    assert configured.report(f"detect {line}").values_of("roc_auc") == {"old": 0}


def test_gates_in_a_file_fail_and_are_never_replaced_silently(configured):
    configured.write(c_toml=CONFIG + 'require = ["roc_auc > 0.8"]\n')
    assert configured.run("detect --config c.toml").exit_code == 1
    ran = configured.run("detect --config c.toml --require 'roc_auc > 0.5'")
    assert ran.exit_code == 0
    assert "--require replaces the gates of --config" in ran.stderr


def test_show_takes_its_report_and_switches_from_a_file(configured):
    configured.run("detect --config c.toml --output r.json")
    configured.write(s_toml='file = "r.json"\nfull = true\n')
    assert "Computed with steelyard" in configured.run("show --config s.toml").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("max_fpr = 0.1", "'max_fpr' is not an option of detect. Did you mean 'max-fpr'?"),
        ('requires = ["roc_auc > 2"]', "Did you mean 'require'?"),
        ('config = "other.toml"', "'config' is not an option"),
        ("[detect]\nseed = 1", "'detect' is not an option"),
        ('json = "false"', "is a switch"),
        ("seed = [1, 2]", "'seed' takes one value."),
        ("group = [[1]]", "or a list of values"),
        ("seed = 1.5", "--seed"),
        ("seed = ", "is not valid TOML: Invalid value (at line 5"),
    ],
)
def test_a_bad_entry_is_named(configured, line, message):
    configured.write(c_toml=f"{CONFIG}{line}\n")
    assert message in configured.refusal("detect --config c.toml")


def test_a_file_as_windows_saves_it(configured):
    Path("c.toml").write_text(CONFIG, encoding="utf-8-sig", newline="\r\n")
    assert configured.report("detect --config c.toml").values_of("roc_auc")["new"] == 1
    Path("c.toml").write_text(CONFIG, encoding="utf-16")
    assert "Save it as UTF-8" in configured.refusal("detect --config c.toml")
    assert "absent.toml" in configured.refusal("detect --config absent.toml")


@pytest.mark.parametrize("name", get_command(app).commands)
def test_every_command_takes_a_file(command, name):
    command.write(c_toml="zzz = 1\n")
    assert f"'zzz' is not an option of {name}" in command.refusal(f"{name} --config c.toml")
