import pytest

from pretrained.tiny import fine_tuned


@pytest.fixture(scope="session", params=["t5", "flan", "bart"])
def tuned(request):
    return fine_tuned(request.param)


@pytest.fixture(scope="session")
def t5():
    return fine_tuned("t5")
