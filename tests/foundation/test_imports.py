"""The one kind of import circle that the contracts in pyproject.toml do not see."""

import grimp


def test_no_package_comes_back_to_itself_through_its_own_modules():
    graph = grimp.build_graph("migrata", cache_dir=None)
    packages = [module for module in graph.modules if graph.find_children(module)]
    circles = [
        (package, imported)
        for package in packages
        for imported in graph.find_modules_directly_imported_by(package) - {package}
        if package in graph.find_upstream_modules(imported)
    ]
    assert packages
    assert circles == []
