import pytest

from models.helper import reversal_data
from support import built_once


@pytest.fixture(scope="session")
def reversal():
    return built_once("reversal", reversal_data)
