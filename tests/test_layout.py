from collections import Counter

from tests.conftest import ROOT

PACKAGE = ROOT / "lcfit"


def test_each_module_name_occurs_once():
    names = Counter(
        path.parent.name if path.stem == "__init__" else path.stem for path in PACKAGE.rglob("*.py")
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_the_folders_of_tests_are_those_of_the_package():
    folders = {path.parent.relative_to(ROOT / "tests") for path in ROOT.glob("tests/**/test_*.py")}
    assert [folder for folder in folders if not (PACKAGE / folder).is_dir()] == []
