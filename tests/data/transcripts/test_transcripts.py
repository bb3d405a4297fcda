import gzip
from pathlib import Path

import pytest

from steelyard.alignment.edits import count_edits
from steelyard.data.transcripts.pairing import filled_in
from steelyard.data.transcripts.reading import read_transcripts
from steelyard.data.transcripts.speakers import speakers_from_file, speakers_from_pattern
from steelyard.support.errors import InputError


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


def read(reference, hypothesis, suffix="txt", **options):
    files = write(f"ref.{suffix}", reference), write(f"hyp.{suffix}", hypothesis)
    return read_transcripts(files, **options)


def rows(transcripts):
    columns = transcripts.ids, transcripts.reference, filled_in(transcripts.hypotheses["hyp"])
    return list(zip(*columns, strict=True))


def totals(transcripts, model="hyp", **options):
    counts = count_edits(transcripts.reference, filled_in(transcripts.hypotheses[model]), **options)
    return counts.sum(axis=1).tolist()


@pytest.mark.parametrize("ids", [False, True])
@pytest.mark.parametrize(
    ("model", "published"),
    [("rnnt", [1501, 225, 195, 52576]), ("rnnt_lm", [1084, 187, 196, 52576])],
)
def test_librispeech_gives_the_published_counts(shared_data, ids, model, published):
    folder = shared_data / "librispeech"
    transcripts = read_transcripts([f"{folder}/reference.tsv", f"{folder}/{model}.tsv"], ids=ids)
    assert totals(transcripts, model, costs="nist") == published
    assert sum(totals(transcripts, model)[:3]) == sum(published[:3])
    assert len(set(speakers_from_pattern("^[^-]+", transcripts.ids))) == 40


class TestParallelLines:
    def test_short_and_blank_lines_are_kept(self):
        assert totals(read("go left\n5\n", "go left\n9\n")) == [1, 0, 0, 3]
        assert totals(read("go left\n\nstop\n", "\ngo left\nstop\n")) == [0, 2, 2, 3]
        assert rows(read("a\nb\n", "a\n\n")) == [("1", "a", "a"), ("2", "b", "")]

    @pytest.mark.parametrize("saved", ["a\nb", "a\r\nb\r\n", "a\rb\r", "\ufeffa\nb\n\n \n"])
    def test_line_ends(self, saved):
        assert rows(read("a\nb\n", saved)) == [("1", "a", "a"), ("2", "b", "b")]

    def test_only_line_ends_end_a_line(self):
        assert totals(read("a\x0cb\u2028c\x85d\n", "a b c d\n")) == [0, 0, 0, 4]

    @pytest.mark.parametrize(
        "text",
        [
            "turn\tleft now\n",
            "turn\tleft now\nstop\ngo on\n",
            "turn left\tnow\ngo on\tplease\n",
            "\tindented text\n\tand more\n",
            "stop here\t\ngo on\t\n",
            "hello (laughs)\n",
            "hello (laughs)\nbye (laughs)\n",
            "hello (laughs)\nbye (coughs)\n",
            "1 2 3\n4 5 6\n7 8 9\n",
            "AB12 3CD\nEF45 6GH\nIJ78 9KL\n",
            "AB123\nCD456\nEF789\n",
            "5 apples please\n",
            "yes\nno\nmaybe\n",
            "{ a / b } c\n",
        ],
    )
    def test_plain_text_stays_plain(self, text):
        transcripts = read(text, text)
        assert transcripts.reference == text.splitlines()
        assert totals(transcripts) == [0, 0, 0, len(text.split())]

    @pytest.mark.parametrize("missing", ["error", "empty"])
    def test_unequal_line_counts(self, missing):
        with pytest.raises(InputError, match=r"hyp\.txt: it has 2 lines, but ref\.txt has 3"):
            read("a\n\nb\n", "a\nb\n", missing=missing)

    def test_empty_files(self):
        with pytest.raises(InputError, match=r"ref\.txt: the file is empty"):
            read("", "a\n")
        with pytest.raises(InputError, match=r"hyp\.txt: it has 0 lines"):
            read("a\n", "")


JOINED = [("u1", "go left", "go"), ("u2", "stop", ""), ("u3", "on we go", "on we go")]
TABBED = "u1\tgo left\nu2\tstop\nu3\ton we go\n"


class TestIds:
    @pytest.mark.parametrize("ids", [False, True])
    @pytest.mark.parametrize(
        "hypothesis",
        [
            "u3\ton we go\nu1\tgo\nu2\t\n",
            "u3\ton we go\r\n\r\nu2\r\n u1 \t go\t\r\n",
            "id\ttext\nu1\tgo\nu2\t\nu3\ton we go",
            ";; a comment\non we go (U3)\n(u2)\ngo (u1 -2041) \n",
        ],
    )
    def test_unambiguous_forms_are_recognised(self, hypothesis, ids):
        assert rows(read(TABBED, hypothesis, ids=ids)) == JOINED

    @pytest.mark.parametrize(
        ("first", "second"), [("a", "b"), ("007", "7"), ("take 1.wav", "take 2.wav"), ("A", "a")]
    )
    def test_ids_keep_their_spelling(self, first, second):
        transcripts = read(f"{first}\tx\n{second}\ty\n", f"{second}\ty\n{first}\tx\n")
        assert rows(transcripts) == [(first, "x", "x"), (second, "y", "y")]

    def test_a_table_writers_quoting_is_undone(self):
        plain = 'u1\tsay "go"\nu2\t"stop"\nu3\ton\n'
        quoted = 'u1\t"say ""go"""\nu2\t"""stop"""\n"u3"\t"on"\n'
        transcripts = read(plain, quoted)
        assert (
            transcripts.reference == transcripts.hypotheses["hyp"] == ['say "go"', '"stop"', "on"]
        )

    @pytest.mark.parametrize("separator", ",;|")
    def test_other_separators_do_not_swallow_the_first_word(self, separator):
        text = TABBED.replace("\t", separator)
        with pytest.raises(InputError, match="--ids"):
            read(text, text)
        with pytest.raises(InputError, match=r"line 1: .*other columns"):
            read(text, text, ids=True)

    def test_kaldi(self):
        transcripts = read(
            "u1 go left\nu2  stop\nu3 on we go\n", "u2\nu3 on we go\nu1\tgo\n", ids=True
        )
        assert rows(transcripts) == JOINED

    @pytest.mark.parametrize(
        ("reference", "hypothesis"),
        [
            ("utt1 go left\n", "utt1 go\n"),
            ("utt1 go left\nutt2 stop\n", "utt1 go\nutt2\n"),
            ("utt1 5 5\nutt2 1 9\n", "utt1 5 5\nutt2 1 8\n"),
            ("utt_a go left\nutt_b stop\n", "utt_a go\nutt_b stop\n"),
            ("1 go left\n2 stop\n", "1 go\n2 stop\n"),
            ("a go\nb stop\nc on\n", "c on\na go\nb stop\n"),
            ("u1 go\nu2 stop\nu3 on\n", "go\nstop\non\n"),
            (TABBED, "go\nstop\non\n"),
            (TABBED, "u1 go\nu2 stop\nu3 on\n"),
            ("go (u1)\nstop (u2)\n", "go\nstop\n"),
        ],
    )
    def test_ids_are_never_scored_as_words(self, reference, hypothesis):
        with pytest.raises(InputError, match="--ids"):
            read(reference, hypothesis)

    @pytest.mark.parametrize(
        ("hypothesis", "message"),
        [
            ("u1\ta\nu3\tb\n", r"hyp\.txt: the id 'u2' \(ref\.txt, line 2\) is missing.*--missing"),
            (TABBED + "u4\ta\n", r"hyp\.txt, line 4: the id 'u4' is not in ref\.txt"),
            (TABBED + "\nu2\ta\n", r"hyp\.txt, line 5: the id 'u2' is already on line 2"),
            (TABBED + "\ta\n", r"hyp\.txt, line 4: the line has no id"),
            ("u1\tann\tgo\nu2\tbo\tstop\nu3\tbo\ton\n", r"line 1: .*other columns.*--truth"),
            ("a (u1)\nb\nc (u3)\n", r"hyp\.txt, line 2: the line does not end with an id"),
            ("a (u1)\nb (U1)\nc (u3)\n", r"line 2: the id 'U1' is already on line 1"),
        ],
    )
    def test_faults_are_named(self, hypothesis, message):
        with pytest.raises(InputError, match=message):
            read(TABBED, hypothesis)

    def test_missing_empty_scores_deletions(self):
        assert rows(read(TABBED, "u3\ton we go\nu1\tgo\n", missing="empty")) == JOINED
        assert totals(read(TABBED, "", missing="empty")) == [0, 6, 0, 6]
        with pytest.raises(InputError, match="'u9' is not in"):
            read(TABBED, "u9\tgo\n", missing="empty")

    def test_encoding_and_gzip(self):
        write("ref.tsv", "é1\tdéjà vu\n", "utf-16")
        Path("hyp.tsv.gz").write_bytes(gzip.compress("e\u03011\tdeja vu\n".encode("utf-16")))
        transcripts = read_transcripts(["ref.tsv", "hyp.tsv.gz"], encoding="utf-16")
        assert rows(transcripts) == [("é1", "déjà vu", "deja vu")]


class TestTrn:
    def test_the_best_alternative_counts_towards_the_length(self):
        reference = "i { um / uh huh / @ } see (A_1)\n{ ok / okay } (sighs) (a_2)\n"
        transcripts = read(reference, "okay (sighs) (A_2)\ni uh huh see (a_1)\n", "trn")
        assert transcripts.ids == ["A_1", "a_2"]
        assert totals(transcripts) == [0, 0, 0, 6]

    @pytest.mark.parametrize("text", ["{ a / b", "a / b }", "{ " * 50 + "a" + " }" * 50])
    def test_faulty_braces(self, text):
        with pytest.raises(InputError, match=r"ref\.trn, line 2: "):
            read(f"a (x)\n{text} (y)\n", "a (x)\na (y)\n", "trn")


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["out/a.txt", "out/b.v2.txt"], ["a", "b.v2"]),
        (["x/a/hyp.txt", "x/b/hyp.txt", "c.txt"], ["a", "b", "c"]),
        (["a.txt", "a.hyp"], ["a.txt", "a.hyp"]),
        (["x/hyp.txt", "x/new/hyp.txt"], ["x", "x/new"]),
    ],
)
def test_model_names(paths, names):
    transcripts = read_transcripts(
        [write("ref.txt", "a\n"), *(write(path, path) for path in paths)]
    )
    assert transcripts.hypotheses == {name: [path] for name, path in zip(names, paths, strict=True)}


def test_a_hypothesis_named_twice():
    with pytest.raises(InputError, match="named twice"):
        read_transcripts([write("ref.txt", "a\n"), write("hyp.txt", "a\n"), "./hyp.txt"])


class TestSpeakers:
    def test_from_a_file(self):
        path = write("utt2spk", "u2 bo\nU1 ann\n\nu9 unheard\n")
        assert speakers_from_file(path, ["u1", "u2"], "utf-8") == ["ann", "bo"]

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("u1 ann\n", "utt2spk: no line gives the speaker of 'u2'"),
            ("u1 ann\nu2\n", "line 2: expected an id and then one speaker"),
            ("ann u1 u2\n", "line 1: expected an id"),
            ("u1 ann\nu2 bo\nu1 bo\n", "line 3: the id 'u1' is already on line 1"),
        ],
    )
    def test_faulty_files(self, text, message):
        with pytest.raises(InputError, match=message):
            speakers_from_file(write("utt2spk", text), ["u1", "u2"], "utf-8")

    def test_from_a_pattern(self):
        assert speakers_from_pattern(r"_(\w)(\d)", ["x_a1", "y_b2"]) == ["a", "b"]
        assert speakers_from_pattern(r"\d+", ["s12-3"]) == ["12"]

    @pytest.mark.parametrize(
        ("pattern", "message"),
        [("(", "not a regular expression"), (r"\d", "in the id 'b'"), (r"\d*$", "in the id 'b'")],
    )
    def test_faulty_patterns(self, pattern, message):
        with pytest.raises(InputError, match=message):
            speakers_from_pattern(pattern, ["a1", "b"])


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("csv", "text\ngo left\n"),
        ("csv", ",text\n0,go left\n1,stop now\n"),
        ("json", '[\n  "go left"\n]\n'),
        ("txt", '{"audio": "a.wav", "text": "go left"}\n'),
    ],
)
def test_a_table_is_not_scored_as_sentences(suffix, text):
    with pytest.raises(InputError, match=rf"ref\.{suffix}: this seems to be a table.*--truth"):
        read(text, text, suffix)


@pytest.mark.parametrize(
    "header", ["audio\ttranscript", "wav_filename\tText", "id\treference text"]
)
def test_a_header_is_known_by_its_text_column(header):
    text = f"{header}\nutt1\ttext\n"
    assert rows(read(text, text, "tsv")) == [("utt1", "text", "text")]
