import pytest

from riskcurve import registry
from riskcurve.errors import InputError
from study import fakes


def test_each_call_gives_a_fresh_instance(site):
    first, second = registry.find("family", "poly"), registry.find("family", "poly")
    assert isinstance(first.plugin, fakes.Poly) and first.plugin is not second.plugin
    assert (first.name, first.package, first.version) == ("poly", "riskcurve", "1.2")


def test_an_unknown_name_gets_a_spelling(site):
    with pytest.raises(InputError, match="Did you mean 'kfold'"):
        registry.find("scheme", "k_fold")


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("no_such_module:Family", "No module named 'no_such_module'"),
        ("quitter:Family", "SystemExit"),
        ("Absent", "AttributeError"),
        ("Outdated", "api_version 0"),
        ("Ridge", "not a subclass of Family"),
        ("install", "not a subclass of Family"),
    ],
)
def test_a_broken_plugin_breaks_only_itself(site, target, cause):
    (site / "quitter.py").write_text("raise SystemExit(3)")
    fakes.install(site, "outsider", {"families": {"broken": target, "sound": "Plain"}})
    with pytest.raises(InputError, match=f"outsider 1.2.*{cause}"):
        registry.find("family", "broken")
    assert registry.find("family", "sound").package == "outsider"
    assert "broken" in registry.installed("family")


def test_clashes(site):
    fakes.install(site, "alpha", {"families": {"poly": "Plain", "twin": "Plain"}})
    fakes.install(site, "beta", {"families": {"twin": "Plain"}})
    assert isinstance(registry.find("family", "poly").plugin, fakes.Poly)
    assert [claim.package for claim in registry.claims("family", "poly")] == ["riskcurve", "alpha"]
    with pytest.raises(InputError, match=r"alpha 1\.2 and beta 1\.2"):
        registry.find("family", "twin")
