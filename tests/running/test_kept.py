"""Results are set aside, and not deleted."""

import errno
import os

import pytest

from horus_compile.api import accept_workflow, clean_workflow, empty_kept, run_workflow
from horus_compile.api.documents.document import Document
from horus_compile.runtime.disk.failure import Refusal
from horus_compile.runtime.outputs import kept
from horus_compile.runtime.state.plan import Plan

CARDS = """
input names: lines = "names.txt"
param mark: str = "!"
map card(n in names, mark) -> text: file = "cards/${n}.txt", box: folder {
    # settings
    run "echo $n >> $TRACE; echo log of $n; echo $n$mark > $text; echo boxed > $box/f"
}
task deck(card) -> all: file = "deck" {
    run "echo deck >> $TRACE; cat ${card.text} > $all"
}
"""


@pytest.fixture
def cards(flow):
    assert flow.define(CARDS, {"names.txt": "ace\nking\n"}).run() == ["ace", "deck", "king"]
    return flow


def test_a_slot_that_leaves_comes_back_with_its_files_and_its_log(cards):
    inode = (cards / "cards/king.txt").stat().st_ino
    cards.edit("names.txt", "king", "")
    assert cards.run() == ["deck"] and "set aside 1 slot" in cards.said and "2 files" in cards.said
    assert cards.project.names("cards") == ["ace.txt"] and cards.project.names("horus-out/card/box") == ["ace"]
    cards.edit("names.txt", "ace", "ace\nking")
    assert cards.plan() == {"card[king]": "restore", "deck": "run"}
    assert cards.run() == ["deck"] and (cards / "cards/king.txt").stat().st_ino == inode
    assert cards.project.read(".horus/wf.horus/units/card/logs/king.log") == "log of king\n"
    assert cards.texts_in(".horus/kept") == []


def test_another_sheet_costs_only_its_new_rows(flow):
    text = (
        'input s: table(id: str) = "a.csv"\nmap m(r in s by id) -> o: file { run "echo ${r.id} | tee -a $TRACE > $o" }'
    )
    flow.define(text, {"a.csv": "id\nx\ny\n", "b.csv": "id\ny\nz\n"}).run()
    flow.edit("wf.horus", "a.csv", "b.csv")
    assert flow.run() == ["z"]


def test_a_kept_result_that_was_changed_goes_to_the_attic_and_is_made_again(cards):
    cards.edit("names.txt", "king", "")
    cards.run()
    next(path for path in (cards / ".horus/kept").rglob("*.0") if path.is_file()).write_text("spoilt")
    cards.edit("names.txt", "ace", "ace\nking")
    assert (cards.run(), cards.project.attic()) == (["deck", "king"], ["spoilt"])


def test_an_edited_slot_that_leaves_goes_to_the_attic_whole(cards):
    cards.project.write({"cards/king.txt": "mine", "names.txt": "ace"})
    cards.run()
    assert cards.project.attic() == ["boxed\n", "mine"]


def test_a_replaced_result_is_kept_only_on_request_and_within_the_cap(cards):
    cards.edit("wf.horus", '"!"', '"?"')
    assert cards.run() == ["ace", "deck", "king"] and cards.texts_in(".horus/kept") == []
    cards.edit("wf.horus", "# settings", "keep true")
    cards.edit("wf.horus", '"?"', '"!"')
    assert cards.run() == ["ace", "deck", "king"]
    cards.edit("wf.horus", '"!"', '"?"')
    assert (cards.run(), cards.words("deck")) == (["deck"], ["ace?", "king?"])
    assert cards.run(force=["card[ace]"]) == ["ace"] and cards.texts_in(".horus/kept") == ["boxed\n", "king!\n"]
    cards.edit("wf.horus", 'param mark: str = "?"', 'keep_gb 0.000000001\nparam mark: str = "."')
    cards.run()
    assert cards.texts_in(".horus/kept") == [] and "past the cap" in cards.said


def test_clean_empties_the_store_and_spares_an_only_copy(flow):
    text = 'input box: folder = "in"\nmap m(x in box) -> o: folder = "out" { run "mv $x $o/" }'
    flow.define(text, {"in/a": "only copy"}).run()
    assert empty_kept(flow.path) == (0, 0)
    clean_workflow(flow.path)
    assert flow.project.attic() == ["only copy"] and not (flow / "out").exists()


def test_results_on_another_file_system_are_kept_there(cards, monkeypatch):
    plan, rename = Plan(Document(cards.path).state), os.rename

    def within_one_disk(source, target):
        if target.startswith(plan.layout.kept) and not source.startswith(plan.layout.home):
            raise OSError(errno.EXDEV, "another disk")
        rename(source, target)

    monkeypatch.setattr(os, "rename", within_one_disk)
    (cards / "far/out").mkdir(parents=True)
    (cards / "far/out/f").write_text("text")
    shelf = kept.Shelf(plan, "key")
    shelf.put(
        {"slot": "s", "serial": 1, "parts": {}, "wrote": {}},
        "left",
        {"f": str(cards / "far/out/f")},
        [4],
        plan.layout.log("t"),
    )
    assert cards.texts_in("far/out/.horus") == ["text"] and os.path.isfile(next(shelf.each())["roots"]["f"])


def test_a_glob_that_fits_nothing_touches_no_slot(flow):
    text = 'input d: folder = "d"\nmap m(x in d glob "*.a") -> o: folder = "o" { run "cp $x $o/f" }'
    flow.define(text, {"d/1.a": "one"}).run()
    flow.edit("wf.horus", "*.a", "*.b")
    assert flow.run(status=1) == [] and "fits nothing" in flow.said and flow.project.read("o/1.a/f") == "one"


def test_accept_takes_what_is_intact_and_names_the_rest(cards):
    cards.edit("wf.horus", "log of", "Log of")
    (cards / "cards/king.txt").unlink()
    acceptance = accept_workflow(cards.path)
    assert (acceptance.accepted, list(acceptance.refused)) == (["card[ace]"], ["card[king]"])
    assert cards.run() == ["king"]


def test_accept_does_not_pass_off_the_results_of_another_value(cards):
    run_workflow(Document(cards.path, settings={"mark": "?"}))
    with pytest.raises(Refusal, match=r"last ran with `--set mark=\?`"):
        accept_workflow(cards.path)


def test_accept_moves_the_default_outputs_of_a_renamed_task(cards):
    cards.edit("names.txt", "king", "")
    cards.run()
    cards.project.write(
        {
            "wf.horus": cards.project.read("wf.horus")
            .replace("card(", "leaf(")
            .replace("card)", "leaf)")
            .replace("card.", "leaf.")
        }
    )
    assert accept_workflow(cards.path, ["leaf"], was="card").refused == {}
    assert cards.run() == [] and cards.project.names("horus-out") == ["leaf"]
    cards.edit("names.txt", "ace", "ace\nking")
    assert cards.run() == ["deck"] and cards.project.names("horus-out/leaf/box") == ["ace", "king"]
