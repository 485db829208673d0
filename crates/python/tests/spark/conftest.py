import cluster
import pytest

# The jobs are short, so the optimising compiler and a parallel collector cost more than they gain.
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    session = cluster.start(tmp_path_factory.mktemp("spark"), QUICK_JAVA)
    yield session
    session.stop()


@pytest.fixture
def load(spark, tmp_path):
    return lambda table, files=2: cluster.load(spark, table, tmp_path, files)
