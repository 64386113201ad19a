import pytest

import dagkit


@pytest.fixture(scope="session")
def corrib():
    return dagkit.estimate(
        *dagkit.example("corrib"), assume_no="intent", margin=0.4, cost=30_000, currency="€"
    )
