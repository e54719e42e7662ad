import pytest

from tests.heads.conftest import one_thread  # noqa: F401
from tests.rock.parts import save_tiny_bert


@pytest.fixture(scope="package")
def tiny(tmp_path_factory):
    """Settings under which one untrained BERT plays every part, for tests of what is not language."""
    folder = save_tiny_bert(tmp_path_factory.mktemp("bert"))
    return dict.fromkeys(("embedder", "reranker", "reader"), folder)
