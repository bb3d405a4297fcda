"""How the command behaves in a shell: streams, exit status, help and output files."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from steelyard.cli import terminal
from steelyard.cli.error_messages import in_command_terms
from steelyard.support.errors import InputError, MachineError, listing
from steelyard.support.progress import tracked
from steelyard.support.version import VERSION

pytestmark = pytest.mark.slow


TABLE = "y,p\na,a\nb,b\nb,a\na,a\n"
CLASSIFY = "classify p.csv --truth y --pred p --reps 50"
COMMANDS = ["detect", "classify", "regress", "perplexity", "wer", "metrics"]


def as_process(line, **keywords):
    keywords = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | keywords
    return subprocess.run([sys.executable, "-m", "steelyard", *line.split()], text=True, **keywords)


def test_version_as_a_module():
    assert as_process("--version").stdout == f"steelyard {VERSION}\n"


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_has_an_example(command, name):
    _, example = command.run(f"{name} --help").stdout.split("Example")
    assert f"steelyard {name}" in example


def test_starting_imports_nothing_heavy():
    code = "import sys, steelyard.cli; print({'polars', 'numba', 'rich.progress'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_shell_completion():
    asked = {"_STEELYARD_COMPLETE": "complete_bash", "COMP_WORDS": "steelyard detect --clu"}
    assert as_process("", env=os.environ | asked | {"COMP_CWORD": "2"}).stdout == "--cluster\n"


def test_an_unmet_requirement_exits_1_after_the_report(command):
    command.write(p_csv=TABLE)
    assert command.run(f"{CLASSIFY} --require 'accuracy >= 0.75'").exit_code == 0
    result = as_process(f"{CLASSIFY} --require accuracy>0.75 --json")
    assert result.returncode == 1
    assert json.loads(result.stdout)["rows"] == 4
    assert "accuracy" in result.stderr


def test_an_error_goes_to_standard_error_and_cannot_steer_the_terminal():
    result = as_process("classify \x1b[2Jabsent.csv --truth y --pred p")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("steelyard: \\x1b[2Jabsent.csv: no file")


def test_a_closed_pipe_costs_neither_the_files_nor_the_status(command):
    command.write(p_csv=TABLE)
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        result = as_process(f"{CLASSIFY} --output r.json", stdout=pipe)
    assert result.returncode == 0
    assert "Error" not in result.stderr
    assert Path("r.json").exists()


def test_an_invalid_argument_means_a_closed_pipe_on_windows_alone(monkeypatch):
    refuse = Mock(side_effect=OSError(errno.EINVAL, "Invalid argument"))
    monkeypatch.setattr(terminal, "print", refuse, raising=False)
    monkeypatch.setattr(terminal, "os", Mock())
    monkeypatch.setattr(terminal, "sys", Mock(platform="win32"))
    terminal.show("text")
    terminal.sys.platform = "linux"
    with pytest.raises(MachineError, match="Invalid argument"):
        terminal.show("text")


def test_a_terminal_that_knows_only_ascii(command):
    command.write(p_csv=TABLE.replace("b", "猫"))
    result = as_process(CLASSIFY, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert result.returncode == 0
    assert "\\u732b" in result.stdout


def test_ctrl_c(command, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    command.write(p_csv=TABLE)
    monkeypatch.setattr("steelyard.cli.invocation.read_predictions", interrupted)
    assert command.run(CLASSIFY).exit_code == 130


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (OSError(28, "No space left on device", "cache"), "cache: No space left on device."),
        (MemoryError(), "ran out of memory"),
        (MachineError("the disk is full."), "the disk is full."),
        (ZeroDivisionError("one\ntwo" * 999), "internal error: ZeroDivisionError('one"),
    ],
)
def test_a_fault_exits_3_with_one_line(command, monkeypatch, fault, message):
    def fail(*_, **__):
        raise fault

    command.write(p_csv=TABLE)
    monkeypatch.setattr("steelyard.tasks.classification.classification_report", fail)
    result = command.run(CLASSIFY)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, message in line, len(line) < 250) == (3, True, True)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_standard_output_exits_3():
    with open("/dev/full", "w") as full:
        result = as_process("--version", stdout=full)
    assert (result.returncode, result.stderr.count("\n")) == (3, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_sigterm_removes_what_was_spilled(command):
    code = """if True:
        import os, signal, time
        from steelyard.cli import main
        from steelyard.sources.runner import Runner

        def keep_and_stop(*arguments, keep=Runner.keep):
            keep(*arguments)
            print(len(os.listdir("spill")), flush=True)
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(30)

        Runner.keep = keep_and_stop
        main()
    """
    command.write(p_csv="y,s\n" + "".join(f"{i % 2},{i}\n" for i in range(3000)))
    os.mkdir("spill")
    line = "detect p.csv --truth y --score s --memory 200kB"
    result = subprocess.run(
        [sys.executable, "-c", code, *line.split()],
        env=os.environ | {"TMPDIR": "spill"},
        capture_output=True,
    )
    assert (result.returncode, result.stdout, os.listdir("spill")) == (143, b"1\n", [])


@pytest.mark.parametrize("flag", ["--weight", "--cluster", "--truth"])
def test_the_last_of_a_repeated_option_wins_and_is_named(command, flag):
    command.write(p_csv="y,s,a,b\n0,1,1,1\n1,2,2,0\n1,0,3,1\n0,1,1,1\n")
    line = "detect p.csv --score s --reps 50" + " --truth y" * (flag != "--truth")
    twice, once = command.run(f"{line} {flag} a {flag}=b"), command.run(f"{line} {flag} b")
    assert (twice.exit_code, twice.stdout, once.stderr) == (0, once.stdout, "")
    assert f"{flag} takes one value and is given 2 times. Only the last, 'b'," in twice.stderr


@pytest.mark.parametrize("cell", ["x" * 4000, "it's " * 800, "a'\"\\" * 999])
def test_an_error_quotes_a_line_at_most(cell):
    message = str(InputError(f"the models' {cell!r} isn't among {listing([cell] * 50)}. Mend it."))
    assert len(message) < 250
    assert message.startswith("the models' ")
    assert message.endswith(" and 49 more. Mend it.")


@pytest.mark.parametrize(
    "flag",
    [
        "--level=1e-17",
        "--max-fpr=1e-320",
        f"--memory={'9' * 400}GB",
        "--workers=99999",
        f"--top-k={2**63}",
    ],
    ids=lambda flag: flag[:9],
)
def test_absurd_numbers_are_bad_input(command, flag):
    command.write(p_csv="y,s\n0,0.1\n1,0.2\n")
    task = "classify --prob 1=s" if "top" in flag else "detect --score s"
    message = command.refusal(f"{task} p.csv --truth y {flag}")
    assert flag.partition("=")[0] in message
    assert len(message) < 300


def test_an_output_that_cannot_be_written_exits_3(command, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    command.write(p_csv=TABLE)
    monkeypatch.setattr(Path, "replace", full)
    result = command.run(f"{CLASSIFY} --output r.json")
    assert (result.exit_code, "No space left" in result.stderr) == (3, True)


def test_outputs_are_saved_and_the_text_is_still_printed(command):
    command.write(p_csv=TABLE)
    result = command.run(f"{CLASSIFY} --output r.json --output again.json")
    assert result.stdout == command.run(CLASSIFY).stdout
    assert json.loads(Path("r.json").read_text(encoding="utf-8"))["task"] == "classify"
    assert Path("again.json").read_bytes() == Path("r.json").read_bytes()


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("./p.csv", "is one of the inputs"),
        ("soft.csv", "is one of the inputs"),
        ("hard.json", "is one of the inputs"),
        ("r.pdf", "must end in one of"),
        ("absent/r.json", "there is no folder"),
    ],
)
def test_a_bad_output_is_refused_before_reading(command, output, message):
    command.write(p_csv="not a table")
    os.symlink("p.csv", "soft.csv")
    os.link("p.csv", "hard.json")
    assert message in command.refusal(f"classify 'p.*' --truth y --pred p --output {output}")
    assert Path("p.csv").read_text() == "not a table"


def test_output_is_not_the_file_on_standard_input(command):
    command.write(p_csv=TABLE)
    with open("p.csv") as file:
        result = as_process("classify - --truth y --pred p --output p.csv", stdin=file)
    assert "is one of the inputs" in result.stderr


@pytest.mark.parametrize(("no_color", "expected"), [("", True), ("1", False)])
def test_colour_on_a_terminal(monkeypatch, no_color, expected):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    assert terminal.wants_color() is expected


@pytest.mark.parametrize(
    ("is_terminal", "patience", "shown"), [(True, 0, True), (False, 0, False), (True, 1e6, False)]
)
def test_progress_is_for_long_work_on_a_terminal(capsys, monkeypatch, is_terminal, patience, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(terminal, "PATIENCE_SECONDS", patience)
    monkeypatch.setenv("TERM", "xterm")
    with terminal.progress_bar():
        list(tracked(range(3), "Resampling", 3))
    out, err = capsys.readouterr()
    assert (out, "Resampling" in err) == ("", shown)


def test_keywords_become_flags_but_quoted_text_stays():
    error = InputError("'max_fpr' isn't known. Pass pos_label or from_logits=True.", "groups")
    expected = "--group: 'max_fpr' isn't known. Pass --positive or --from-logits."
    assert str(in_command_terms(error, {})) == expected
