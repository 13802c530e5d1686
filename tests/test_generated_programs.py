"""Generated programs (tests/programs) do what their stock builds do, cold and after an edit."""

import json
import shlex
import sys

import pytest
from conftest import CUWELD, ROOT, STAGE
from programs.program import recipe_for, write
from programs.writer import KINDS


def run_seeds(box, seeds, *options, stage=STAGE):
    report = box.path / "report.json"
    command = [sys.executable, "-m", "programs", "--seeds", seeds, "--json", report, "--findings", box.path]
    done = box.run(*command, *options, cwd=ROOT / "tests", env={"CUWELD_TEST_STAGE": stage}, status=None)
    assert report.exists(), done.stderr
    return json.loads(report.read_text())


def assert_agreement(report, count):
    assert report["findings"] == []
    assert report["same"] == count
    # A program that went to the stock command shows nothing about the speed-ups.
    assert report["fell_back"] <= count // 4, report["fallbacks"]


def test_programs_agree_with_stock(box):
    assert_agreement(run_seeds(box, "0:24"), 24)


@pytest.mark.slow
def test_many_programs_agree_with_stock(box):
    assert_agreement(run_seeds(box, "24:400"), 376)


@pytest.mark.gpu
def test_kernels_store_what_stock_kernels_store(box):
    report = run_seeds(box, "0:48:4", "--launch-every", "1")
    assert_agreement(report, 12)
    assert report["launched"] == 12


def test_seeds_are_repeatable_and_use_every_feature():
    recipes = [recipe_for(seed) for seed in range(200)]
    assert {kind for recipe in recipes for kind in recipe.kinds()} == set(KINDS)
    for recipe in recipes:
        assert write(recipe) == write(recipe_for(recipe.seed))
        assert write(recipe) != write(recipe, edited=True), recipe.seed


def test_stale_program_is_found_and_shrunk(box):
    """With a cuweld that never builds the same folder twice."""
    stale = box.write(
        "stale/cuweld/bin/cuweld",
        f"""
        #!/bin/sh
        [ "$1" = build ] || exec {shlex.quote(str(CUWELD))} "$@"
        [ -e first.json ] || {shlex.quote(str(CUWELD))} "$@" > first.json
        cat first.json
        """,
    )
    stale.chmod(0o755)
    (finding,) = run_seeds(box, "13", "--shrink-seconds", "600", stage=box.path / "stale")["findings"]
    assert (finding["verdict"], finding["phase"], finding["symptom"]) == ("different", "edited", "output")
    assert len(finding["features"]) == 1
    assert len((box.path / "seed-13" / "main.cpp").read_text().splitlines()) < 20
    assert (box.path / "seed-13" / "edited").is_dir()
