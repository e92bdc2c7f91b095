"""What the workbench shows and saves is what the library's own functions give."""

import json
import signal
import threading

import numpy as np
import pandas as pd
import pytest

import latentia
from latentia import LDA, PLSA, Corpus, LatentiaError, Mixture, Unigram
from latentia.workbench.edition import Edition
from latentia.workbench.findings import as_values, effect_blocks
from latentia.workbench.server.pages import HEADINGS
from latentia.workbench.server.running import Server
from tests.leaks import contents
from tests.workbench import study
from tests.workbench.study import MARKUP, Client, RefusedError

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")


def by_theme(row):
    return [row % 3] if row % 3 < 2 else []


def test_the_saved_files_give_the_pages_results(start, posts, write):
    bench, tab = start()
    tab.do("describe", topic=[1], name="Money")
    tab.draw(30, "Pets", "Money", "=notes")
    tab.do("merge", topics=[[0], [3]])
    tab.code("Ana", 30, by_theme)
    tab.draw(10)  # after a merge, and still one sample
    tab.code("Ana", 5, by_theme)
    tab.code("Ben", 6, lambda row: [0])
    model = latentia.load(write("saved.model", tab.file("model")))
    assert model.topic_names_ == [None, "Money", None]
    first = latentia.draw_sample(study.model(), posts, 30)
    assert set(first.rows) < set(bench.codes.rows)
    for extension in ("csv", "xlsx"):
        sheet = write(f"codes.{extension}", tab.file("sheet", extension=extension))
        checked = latentia.validate(model, posts, sheet)
        assert checked.codes.categories == ("Pets", "Money", "=notes")
        assert checked.codes.description == "35 of 60 documents, coded by 2 coders"
        assert np.array_equal(checked.codes.marks[0, :, 1], checked.codes.rows % 3 == 1)
        assert tab.call("validation")["blocks"] == as_values(checked.to_blocks())
    effects = latentia.estimate_effects(model, posts, "day", codes=sheet)
    assert tab.call("estimates", formula="day")["blocks"] == as_values(effect_blocks(effects))
    assert len(latentia.draw_sample(study.model(), posts, 20, after=sheet)) == 20

    choices = {"title": "Posts", "text": "best", "by": ["side"]}
    prepared = tab.call("prepare", **choices, formula="day", with_codes=True)
    latentia.write_report(
        model, path := write("report.html", ""), posts, **choices, effects=effects
    )
    assert tab.file("report", name=prepared["name"]) == path.read_bytes()
    assert tab.send(f"preview/{prepared['name']}")[2] == path.read_bytes()
    assert "documents in full" in prepared["contents"]
    plain = write("plain.html", tab.file("report", name=tab.call("prepare", title="")["name"]))
    assert "post-" in contents(path)
    assert "post-" not in contents(plain)


def test_a_coder_cannot_see_the_models_guess_or_skip(start):
    _, tab = start()
    sample = tab.draw(20, "Pets", "Money")
    sheet = tab.call("coding", coder="Ana")
    assert set(sheet["document"]) == {"row", "id", "text", "found", "note"}
    assert not any(word in tab.send("coding")[2].decode() for word in ("hamster", "comet"))

    def with_topics():
        """Return the rows whose topics any page gives away."""
        listed = (tab.call("documents", page=page)["documents"] for page in range(3))
        rows = {each["row"] for page in listed for each in page if each["topics"]}
        for k in range(4):
            rows |= {each["row"] for each in tab.call("topic", number=k)["documents"]}
        return rows | set(tab.rows(topic=0))

    row = sheet["document"]["row"]
    hidden = set(range(60)) - with_topics()
    whole = tab.call("document", number=row)
    assert (len(hidden), row in hidden) == (20, True)
    assert (whole["weights"], whole["topics"], len(whole["pieces"])) == (None, [], 1)
    with pytest.raises(RefusedError, match="skipped"):
        tab.do("code", sample=sample, coder="Ana", row=min(hidden - {row}), found=[])
    assert tab.call("coding", coder="Ana", place=7)["place"] == 0

    tab.code("Ana", 2, by_theme)
    assert len(with_topics()) == 42
    assert tab.call("coding", coder="Ben")["document"]["found"] is None
    tab.code("Ben", 1, by_theme)
    assert with_topics() & hidden == {row}
    tab.do("end", sample=sample)
    assert len(with_topics()) == 60
    with pytest.raises(RefusedError, match="has ended"):
        tab.code("Ana", 1, by_theme)


def test_merges_are_suggested_and_costed_as_by_tree_and_compare(start, posts, texts):
    _, tab = start(held_out=texts[:30])
    first, *others = tab.call("merges")["merges"]
    tree = study.model().topic_tree(posts)
    assert [first["topics"]] == tree.suggested == [[0, 3]]
    assert first["similarity"] == pytest.approx(tree.merges[0].similarity)
    assert not any(each["is_suggested"] for each in others)
    models = {"before": study.model(), "after": study.model().edit(merge=[1, 2])}
    cost = latentia.compare(models, texts[:30], "document_completion").differences[
        "before", "after"
    ]
    shown = tab.call("cost", topics=[[1], [2]])
    assert f"costs {cost.bits:.4f} bits per token (95%: {cost.low:.4f} to" in shown["words"]
    assert "all 30 documents (held out)" in shown["basis"]


def test_a_merged_weight_is_a_sum_and_says_so_until_it_is_the_models_own(start, posts, monkeypatch):
    bench, tab = start()
    tab.do("merge", topics=[[1], [2]])
    before, after = study.model().transform(posts)[4], bench.model.transform(posts)[4]
    sums = [before[0], before[1] + before[2], before[3]]
    assert after != pytest.approx(sums, abs=1e-6)
    with monkeypatch.context() as patch:
        patch.setattr(Edition, "start_inferring", lambda _: None)
        assert tab.call("document", number=4)["weights"] == pytest.approx(sums)
        assert not tab.call("documents", topic=2)["is_exact"]
        assert b"is the sum of its parts" in tab.send("topics?by=side")[2]
    tab.call("documents")
    for thread in threading.enumerate():
        if thread.name == "latentia-inference":
            thread.join()
    assert tab.call("document", number=4)["weights"] == after.tolist()
    assert tab.call("documents", topic=2)["is_exact"]
    assert tab.call("topic", number=2)["frex"] == bench.model.frex_words()[1]


def vectors(n):
    return np.eye(3)[np.arange(n) % 3] + np.random.default_rng(0).normal(0, 0.1, (n, 3))


KINDS = {
    "plsa": lambda texts: (PLSA(3, random_state=0).fit(texts), texts, {}),
    "mixture": lambda texts: (Mixture(3, random_state=0).fit(texts), texts, {}),
    "unigram": lambda texts: (Unigram().fit(texts), [*texts, "", "zebra"], {}),
    "passages": lambda texts: (
        LDA(3, random_state=0).fit(Corpus(texts, passages=5)),
        pd.DataFrame({"text": texts, "n": range(60)}),
        {},
    ),
    "embeddings": lambda texts: (
        Mixture(3, random_state=0).fit(texts, embeddings=vectors(60)),
        texts,
        {"embeddings": vectors(60)},
    ),
    "counts": lambda texts: (
        Mixture(3, random_state=0).fit(Corpus(texts).counts),
        Corpus(texts).counts,
        {},
    ),
    "edited": lambda texts: (
        study.model().edit(merge=[0, 3], names={1: MARKUP}, set_aside=[2]),
        [text.split() for text in texts],
        {},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_and_corpus_goes_through_a_study(kind, start, texts):
    model, corpus, options = KINDS[kind](texts)
    bench, tab = start(model, corpus, **options)
    if len(model.topic_word_) > 1:
        assert "bits per token" in tab.call("cost", topics=[[0], [1]])["words"]
        tab.do("merge", topics=[[0], [1]])
    assert "merges" in tab.call("merges")
    assert tab.call("topic", number=0)["documents"]
    tab.draw(20, "Pets", "Money")
    tab.code("Ana", 20, by_theme)
    assert tab.call("validation")["blocks"][0].startswith("20 of 6")
    assert tab.call("estimates", formula="")["blocks"][0].startswith("Prevalence")
    assert tab.call("prepare", title="", text="all")["n_bytes"] > 10_000
    whole = tab.call("document", number=7)
    assert whole["weights"] == pytest.approx(bench.model.transform(corpus, **options)[7])
    assert bool(whole["topics"]) == (kind != "counts")
    assert tab.rows(q="0" if kind == "counts" else "bond")
    for name in HEADINGS:
        assert tab.page(name)["live"]["revision"] == tab.seen
        assert b"<img" not in tab.send(name)[2]


def test_the_command_serves_until_ctrl_c(run, write, texts, tmp_path, monkeypatch, capsys, ctrl_c):
    study.model().save(file := tmp_path / "posts.model")
    posts = write("posts.txt", "\n".join(texts))
    wait, names = Server.wait, []

    def use(server):
        monkeypatch.setattr(Server, "wait", wait)
        tab = Client(json.loads(capsys.readouterr().out)["address"])
        names.append(tab.page("topics")["topics"][0]["name"])
        tab.do("describe", topic=[0], name="Pets")
        signal.raise_signal(signal.SIGINT)

    for _ in range(2):
        monkeypatch.setattr(Server, "wait", use)
        run("explore", file, posts, "--no-browser", "--json")
    assert names == ["", "Pets"]
    assert (tmp_path / "posts.model.journal").exists()
    for taken in (file, posts):
        assert "is also an input" in run("explore", file, posts, "--journal", taken, status=2).err


def test_in_python_each_model_has_its_own_journal_and_stays_as_it_was(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bench, tab = start(model := study.model(), journal=None)
    tab.do("describe", topic=[0], name="Pets")
    bench.stop()
    assert (bench.model.topic_names_[0], model.topic_names_[0]) == ("Pets", None)
    assert bench.address in bench._repr_html_()
    assert start(journal=None)[0].model.topic_names_[0] == "Pets"
    assert start(bench.model, journal=None)[0].journal != bench.journal
    with pytest.raises(LatentiaError, match="has no topics"):
        start(latentia.SVT())
