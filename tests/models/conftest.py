import pytest

from models.helper import reversal_data


@pytest.fixture(scope="session")
def reversal(tmp_path_factory):
    return reversal_data(tmp_path_factory.mktemp("reversal"))
