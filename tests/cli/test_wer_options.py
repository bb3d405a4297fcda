from pathlib import Path

import pytest


@pytest.fixture
def runs(command):
    command.write(r_txt="go left\n")
    for folder, text in (("a", "go left\n"), ("lr=0.1", "go\n")):
        Path(folder).mkdir()
        Path(folder, "hyp.txt").write_text(text)


@pytest.mark.usefixtures("runs")
class TestModelNames:
    @pytest.mark.parametrize(
        ("files", "rates"),
        [
            ("old=a/hyp.txt new=lr=0.1/hyp.txt", {"old": 0, "new": 0.5}),
            ("a/hyp.txt lr=0.1/hyp.txt", {"a": 0, "lr=0.1": 0.5}),
            ("old=a/*.txt lr=*/hyp.txt", {"old": 0, "hyp": 0.5}),
        ],
    )
    def test_names(self, command, files, rates):
        assert command.report(f"wer r.txt {files}").values_of("word_error_rate") == rates

    @pytest.mark.parametrize(
        ("files", "message"),
        [
            ("x=a/hyp.txt x=lr=0.1/hyp.txt", "two files are called 'x'"),
            ("x=*/hyp.txt", "must be one file"),
            ("a", "a: this is a folder"),
            ("x=b.txt", "b.txt: No such file"),
            ("x=a/hyp.txt --output a/hyp.txt", "is one of the inputs"),
        ],
    )
    def test_faults(self, command, files, message):
        assert message in command.refusal(f"wer r.txt {files}")


@pytest.mark.parametrize(
    "flags",
    [
        "--count n",
        "--weight w",
        "--id id",
        "--by-row",
        "--where a=b",
        "--na x",
        "--no-header",
        "--records r",
    ],
)
def test_options_for_tables_are_refused_for_transcript_files(command, flags):
    command.write(r_txt="go\n", h_txt="go\n")
    assert f"{flags.split()[0]} is for a table" in command.refusal(f"wer r.txt h.txt {flags}")


@pytest.mark.parametrize(
    ("said", "heard", "flags"),
    [
        ("Mr. Lee won't pay ten dollars.", "mister lee will not pay $10", "--normalize whisper"),
        ("ＡＢＣ １", "ABC 1", "--normalize nfkc"),
        ("今天 天气", "今 天天气", "--ignore-spaces"),
        ("IŞIK", "ışık", "--normalize case --language tr"),
    ],
)
def test_texts_that_an_option_makes_equal(command, said, heard, flags):
    command.write(r_txt=said, h_txt=heard)
    line = "wer r.txt h.txt --unit character"
    assert command.report(line).value_of("character_error_rate") > 0
    assert command.report(f"{line} {flags}").value_of("character_error_rate") == 0


@pytest.mark.parametrize("flags", ["--ignore-spaces", "--language tr"])
def test_an_option_that_needs_another_is_refused(command, flags):
    command.write(r_txt="go\n", h_txt="go\n")
    assert f"{flags.split()[0]}: " in command.refusal(f"wer r.txt h.txt {flags}")
