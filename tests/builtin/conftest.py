import pytest


@pytest.fixture(params=["responses", "chat"])
def api(request):
    return request.param
