from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def fuzz():
    """The fuzzer's generators and checks, of which the tests run a short, seeded stretch."""
    spec = spec_from_file_location("fuzz", Path(__file__).parents[2] / "benchmarks" / "fuzz.py")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
