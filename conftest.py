from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture
def captures():
    """Output of real machines. It belongs to its authors, so it lies beside the checkout and not in it."""
    directory = Path(__file__).resolve().parents[1] / "shared/captures"
    if not directory.is_dir():
        pytest.skip("the captures of real machines are not beside this checkout")
    return directory
