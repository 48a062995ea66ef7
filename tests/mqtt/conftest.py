import pytest
import structlog

from enosed.homeassistant import bridge
from support.broker import MOSQUITTO, Broker
from support.stage import Stage


@pytest.fixture
def broker():
    with Broker() as running:
        yield running


@pytest.fixture(params=["mosquitto", "embedded"])
def either_broker(request):
    if request.param == "mosquitto" and MOSQUITTO is None:
        pytest.skip("Mosquitto is not installed")
    with Broker(embedded=request.param == "embedded") as running:
        yield running


@pytest.fixture
def heard(broker):
    with broker.listen("#") as listener:
        yield listener


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


@pytest.fixture
def quick_ticks(monkeypatch):
    monkeypatch.setattr(bridge, "TICK", 0.005)


@pytest.fixture
def logged():
    structlog.reset_defaults()
    with structlog.testing.capture_logs() as lines:
        yield lines
