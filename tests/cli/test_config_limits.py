import pytest

from m365index.config.loading import load_settings
from m365index.model.errors import FatalError

ABSURD = {
    "brackets": ("a = " + "[" * 2000, "nested hundreds deep"),
    "braces": ("a = " + "{b = " * 2000, "nested hundreds deep"),
    "key": ("a." * 12_000 + "b = 1", "line 1 has a key of more than 100 parts"),
    "header": ("\n[" + "'a' . \"b\"." * 6000 + "c]", "line 2 has a key of more than 100 parts"),
    "tables": ("".join(f"key{number}.{'a.' * 60}b = 1\n" for number in range(2000)), "more than 100,000 keys"),
    "number": ("a = " + "1" * 10_000, "thousands of digits"),
    "keys": ("".join(f"key{number} = 1\n" for number in range(5000)), "and 4,991 more"),
}


@pytest.mark.parametrize("name", ABSURD)
def test_an_absurd_file_is_refused_in_a_few_words(tmp_path, name):
    text, cause = ABSURD[name]
    (path := tmp_path / "m365index.toml").write_text(text)
    with pytest.raises(FatalError, match=cause) as refusal:
        load_settings(path, {})
    assert len(str(refusal.value)) < 2000


def test_so_is_an_absurd_variable():
    with pytest.raises(FatalError, match="starts like JSON"):
        load_settings(None, {"M365INDEX_TOML": "", "M365INDEX_ROLES": "[" * 100_000})


def test_dots_in_strings_and_comments_count_as_no_keys(tmp_path):
    dots, path = "a.b " * 110_000, tmp_path / "m365index.toml"
    path.write_text(f"# {dots}\n[auth]\ntenant = 't'\nclient_id = '{dots}'\nclient_secret = \"{dots}\"\n")
    assert load_settings(path, {}).auth.tenant == "t"
