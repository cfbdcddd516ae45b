"""Writes a new plugin's package from the templates."""

import importlib.util
import re
from pathlib import Path
from string import Template

from riskcurve import registry
from riskcurve.errors import InputError
from riskcurve.study.names import RESERVED

_TEMPLATES = Path(__file__).with_name("templates")
_CLASSES = {"family": "Smoother", "regularizer": "MinimaxConcave"}
_NAME, _LONGEST = re.compile(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*"), 40


def write_package(name: str, kind: registry.Kind, folder: Path) -> Path:
    """Makes `folder`, which must not exist, and returns the path of the plugin's module."""
    module = f"riskcurve_{_normal(name)}"
    _check_name(name, kind, module)
    words = {"name": name, "module": module, "class": _CLASSES[kind], "group": registry.GROUPS[kind]}
    words |= {"kind": kind, "package": module.replace("_", "-")}
    files = {
        f"{module}/__init__.py": f"{kind}/module.py",
        f"tests/test_{module}.py": f"{kind}/test.py",
        "example.toml": f"{kind}/example.toml",
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
    }
    try:
        folder.mkdir()
        for path, template in files.items():
            text = Template((_TEMPLATES / f"{template}.in").read_text(encoding="utf-8")).substitute(words)
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
    except FileExistsError:
        raise InputError(f"{folder} exists already. Remove it, or choose another name.") from None
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}. Work in another folder.") from None
    return folder / module / "__init__.py"


def _normal(name: str) -> str:
    """Installers do not tell these spellings apart."""
    return name.lower().replace("-", "_")


def _check_name(name: str, kind: registry.Kind, module: str) -> None:
    if not _NAME.fullmatch(name) or len(name) > _LONGEST:
        raise InputError(
            f"{name!r} cannot name a plugin. Start with a letter, and use up to {_LONGEST} letters and "
            "digits, with single hyphens or underscores between them."
        )
    for own in registry.GROUPS:
        for taken in (other for other in registry.installed(own) if _normal(other) == _normal(name)):
            package = registry.claims(own, taken)[0].package
            raise InputError(f"{taken!r} is a {own} of the package {package} already. Choose another name.")
    if name in RESERVED or (kind == "regularizer" and name in _model_keys()):
        raise InputError(f"{name!r} has a meaning in studies or results already. Choose another name.")
    if importlib.util.find_spec(module) is not None:
        raise InputError(f"{name!r} would need the module {module}, which is taken. Choose another name.")


def _model_keys() -> set[str]:
    """A family's setting would hide a regularizer of the same name."""
    names = (name for name in registry.installed("family") if registry.claims("family", name)[0].built_in)
    families = (registry.find("family", name).plugin for name in names)
    return {"family"}.union(*(family.Settings.model_fields for family in families))
