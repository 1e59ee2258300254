import inspect
import pkgutil
import re
import subprocess
import sys

import semtut


def test_importing_loads_nothing_heavy():
    code = "import semtut, sys; print({'torch', 'numpy', 'keras'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_is_on_the_api_page_with_an_example(pytestconfig):
    page = (pytestconfig.rootpath / "book/api.md").read_text()
    entries = re.findall(r"\.\. auto\w+:: (\S+)(?:\n +:members:(.*))?", page)
    assert {f"semtut.{name}" for name in semtut.__all__} <= {name for name, _ in entries}
    for name, members in entries:
        found = [documented := pkgutil.resolve_name(name)]
        if inspect.ismodule(documented):
            names = members.replace(",", " ").split() or documented.__all__
            found = [getattr(documented, member) for member in names]
        assert all(">>>" in one.__doc__ for one in found), name
