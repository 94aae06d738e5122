import pytest

from tests.support.model_server import ModelServer
from tests.support.providers import HELLO, KEY, ignore, make, url_for


@pytest.fixture(params=["chat", "responses", "anthropic"])
def api(request):
    return request.param


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def ask(api, server):
    """Has a new model make one request, to which the server gives `answer`."""

    async def ask(answer, request=HELLO, on_text=ignore, **options):
        server.script = answer if callable(answer) else [answer]
        model = make(api, **{"base_url": url_for(api, server), "api_key": KEY} | options)
        try:
            reply = await model.request(request, on_text)
        finally:
            await model.close()
        assert server.requests[-1] == model.body(request)
        return reply

    return ask


@pytest.fixture
async def model(api, server):
    """One model, for tests of what it learns about its server."""
    model = make(api, base_url=url_for(api, server))
    yield model
    await model.close()
