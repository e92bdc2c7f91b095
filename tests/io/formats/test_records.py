"""Subtitles, BibTeX and the exports of chats."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia import LatentiaError, LatentiaWarning, read_corpus

SRT = (
    "1\n00:00:01,000 --> 00:00:02,500\n{\\an8}<i>Owls hunt</i>\nby night\n\n"
    "2\n00:00:03,000 --> 00:00:04,000\n\n"
    "3\n00:00:05,000 --> 00:00:06,000\n1984\n\n"
    "4\n00:00:07,000 --> 00:00:08,000\n1984\n"
)
VTT = (
    "WEBVTT\nKind: captions\n\nNOTE checked twice\n\nSTYLE\n::cue {color: red}\n\n"
    "b3f1-0\n00:01.000 --> 00:02.000 align:start line:84%\n<v Host>Owls &amp; wrens</v>\n\n"
    "b3f1-1\n00:03.000 --> 00:04.000\n<v Guest>Herons</v>\n"
)


@pytest.mark.parametrize("name", ["a.srt", "a.txt"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_cue_is_a_document_of_its_words_alone(write, name, encoding):
    corpus = read_corpus(write(name, SRT.replace("\n", "\r\n").encode(encoding)))
    assert corpus.texts == ["Owls hunt by night", "1984", "1984"]
    assert corpus.columns["start"][0] == "00:00:01.000"


def test_in_a_folder_a_transcript_is_one_document(write):
    corpus = read_corpus(path := write("talks/a.vtt", VTT))
    assert (corpus.texts, corpus.columns["speaker"]) == (
        ["Owls & wrens", "Herons"],
        ["Host", "Guest"],
    )
    write("talks/b.srt", SRT)
    assert read_corpus(path.parent).texts == [
        "Owls & wrens\nHerons",
        "Owls hunt by night\n1984\n1984",
    ]
    assert read_corpus(path.parent, format="lines").texts[0] == "WEBVTT"


def test_automatic_captions_say_each_line_once(write):
    cues = (
        " \nowls<00:00:01.200><c> hunt</c>",
        "owls hunt\n ",
        "owls hunt\nby<00:00:03.200><c> night</c>",
    )
    body = "".join(f"\n00:0{n}.000 --> 00:0{n}.900\n{cue}\n" for n, cue in enumerate(cues))
    assert read_corpus(write("a.vtt", f"WEBVTT\n{body}")).texts == ["owls hunt", "by night"]


def test_a_broken_cue_is_counted(write):
    with pytest.warns(LatentiaWarning, match="left out 1 cues"):
        assert len(read_corpus(write("a.srt", SRT.replace("00:00:06,000", "later")))) == 2


BIBTEX = r"""Scopus
EXPORT DATE: 01 March 2024

@string{jb = "Journal of Birds"}
@comment{checked}
@ARTICLE{same,
  author = {M{\"u}ller, A. and Group B},
  Title = {{DNA} of the na\"{\i}ve caf\'e owl},
  journal = jb,
  year = 2019,
  abstract = {Over 50% eat \emph{voles} \& mice, for $5 or $6,
     as \texttt{Stra\ss e} says.},
}
@inproceedings{same, title = "Gar{\c c}ons", date = {2021-04-01}, title = "Gar{\c c}ons"}
@book{same, title = {Wrens}, journal = jb}
"""


@pytest.mark.parametrize("name", ["a.bib", "a.txt"])
def test_bibtex_gives_title_and_abstract_with_their_accents(write, name):
    corpus = read_corpus(path := write(f"search/{name}", BIBTEX))
    first = "DNA of the naïve café owl\n\nOver 50% eat voles & mice, for $5 or $6, as Straße says."
    assert corpus.texts == [first, "Garçons", "Wrens"]
    assert corpus.columns["year"] == ["2019", "2021", ""]
    assert corpus.columns["authors"][0] == "Müller, A.; Group B"
    assert corpus.columns["journal"] == ["Journal of Birds", "", "Journal of Birds"]
    write(f"search/more-{name}", BIBTEX)
    assert len(read_corpus(path.parent)) == 6


def test_a_broken_entry_is_refused_with_its_line(write):
    with pytest.raises(LatentiaError, match="line 2: this entry is broken"):
        read_corpus(write("a.bib", "@book{a, title={Owls}}\n@book{b, title={Wrens,\n@book{c, a=1}"))


def telegram_chat(number, name):
    def message(n, text):
        sent = {"id": n, "type": "message", "date": f"2024-0{n}-01T09:00:00", "from": "Member"}
        return sent | {"text": text, "text_entities": []}

    joined = {"id": 3, "type": "service", "date": "2024-03-01T09:00:00", "actor": "New", "text": ""}
    formatted = ["Со", {"type": "bold", "text": "вы"}, " hunt"]
    messages = [message(1, formatted), message(2, "Wrens"), joined]
    return {"name": name, "type": "private_group", "id": number, "messages": messages}


TELEGRAM = {
    "about": "Here is your Telegram data.",
    "contacts": {"list": [{"first_name": "A name far longer than any message " * 20}]},
    "chats": {"list": [telegram_chat(7, "Birds"), telegram_chat(8, None) | {"messages": []}]},
    "left_chats": {"list": [telegram_chat(9, None)]},
}


def test_telegram_keeps_every_message_of_a_chat_or_an_account(write):
    corpus = read_corpus(write("result.json", json.dumps(telegram_chat(7, "Birds"))))
    assert (corpus.texts, corpus.ids) == (["Совы hunt", "Wrens", ""], ["1", "2", "3"])
    assert corpus.columns["sender"] == ["Member", "Member", "New"]
    assert corpus.columns["date"][1] == "2024-02-01T09:00:00"
    write("export/files/minutes.txt", "An attachment " * 500)
    write("export/photos/a.jpg", b"\xff\xd8\0")
    with pytest.warns(LatentiaWarning, match=r"left out 2 files .*minutes\.txt"):
        corpus = read_corpus(write("export/result.json", json.dumps(TELEGRAM, indent=1)).parents[0])
    assert corpus.texts == ["Совы hunt", "Wrens", ""] * 2
    assert corpus.columns["chat"] == ["Birds"] * 3 + ["private_group"] * 3
    assert len(set(corpus.ids)) == 6


def as_meta(value):
    return json.dumps(json.loads(json.dumps(value, ensure_ascii=False).encode().decode("latin-1")))


def meta_chat(texts):
    sent = {"sender_name": "Zoë", "timestamp_ms": 1_700_000_000_123}
    messages = [sent | {"photos": [{"uri": "a.jpg"}]}, *(sent | {"content": t} for t in texts)]
    title = "Planning the long summer holiday in Málaga"
    return {"participants": [{"name": "Zoë"}], "messages": messages, "title": title}


@settings(max_examples=25)
@given(st.lists(st.text("aéÃ©я猫🦉 ", max_size=8).map("ok{}".format), min_size=1, max_size=4))
def test_metas_messages_have_the_right_letters(write, texts):
    corpus = read_corpus(write("message_1.json", as_meta(meta_chat(texts))))
    assert corpus.texts == ["", *texts]
    first = {name: corpus.columns[name][0] for name in ("sender", "date")}
    assert first == {"sender": "Zoë", "date": "2023-11-14T22:13:20+00:00"}
    assert corpus.columns["chat"][0].endswith("Málaga")


def test_metas_download_gives_its_chats_or_its_posts(write):
    write("inbox/a/message_1.json", as_meta(meta_chat(["fermé"])))
    write("inbox/b/message_1.json", json.dumps(meta_chat(["décodé"])))  # saved again since
    with pytest.warns(LatentiaWarning, match=r"left out 1 files .*settings\.json"):
        corpus = read_corpus(write("inbox/settings.json", '{"theme": "dark"}').parent)
    assert corpus.texts == ["", "fermé", "", "décodé"]
    post = {"timestamp": 1, "title": "A member wrote on the timeline of another member."}
    posts = [post | {"data": [{"post": "Été"}, {"update_timestamp": 1}]}]
    comments = {"comments_v2": [post | {"data": [{"comment": {"comment": "Été"}}]}]}
    for export in posts, comments:
        assert read_corpus(write("a.json", as_meta(export))).texts == ["Été"]
    assert read_corpus(write("a.json", as_meta([{"text": "é"}]))).texts == ["Ã©"]  # not Meta's


WHATSAPP = {
    "android": "3/14/24, 9:05\u202fPM - Messages are encrypted. Tap to learn more.\n"
    "3/14/24, 9:05\u202fPM - Host: Note: owls\nhunt\n3/15/24, 8:00 AM - Guest: <Media omitted>\n",
    "german": "14.03.24, 9:05 nachm. - Host: Note: owls\nhunt\n"
    "15.03.24, 8:00 vorm. - Guest: <Medien ausgeschlossen>\n",
    "iphone": "[14.03.24, 21:05:00] Host: Note: owls\r\nhunt\r\n"
    "\u200e[15.03.24, 08:00:00] Guest: \u200eimage omitted\r\n",
}


@pytest.mark.parametrize("phone", WHATSAPP)
def test_whatsapp_gives_a_document_a_message(write, phone):
    write("export/photo.jpg", b"\xff\xd8\0")
    path = write("export/_chat.txt", WHATSAPP[phone])
    with pytest.warns(LatentiaWarning, match=r"photo\.jpg"):
        whole = read_corpus(path.parent)
    for corpus in read_corpus(path), whole:
        assert (corpus.texts, corpus.columns["sender"]) == (
            ["Note: owls\nhunt", ""],
            ["Host", "Guest"],
        )


@pytest.mark.parametrize(
    "said", [("woke up", "walked", "lunch: soup"), ("INFO: up", "ERROR: down")]
)
def test_a_diary_or_a_log_is_no_chat(write, said):
    lines = [f"14/03/24, 10:00 - {each}" for each in said]
    assert read_corpus(write("a.txt", "\n".join(lines))).texts == lines


def test_a_string_that_bibtex_defines_twice_must_agree(write):
    entry = '@string{jb = "%s"}\n@article{%s, title = {Owls hunt}, journal = jb}\n'
    corpus = read_corpus(write("a.bib", entry % ("Birds", "a") + entry % ("Birds", "b")))
    assert corpus.columns["journal"] == ["Birds", "Birds"]
    with pytest.raises(LatentiaError, match="line 3: @string 'jb' is defined twice"):
        read_corpus(write("b.bib", entry % ("Birds", "a") + entry % ("Bats", "b")))
