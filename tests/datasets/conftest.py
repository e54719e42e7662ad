from tests.importing.conftest import in_tmp_path
from tests.manifests.conftest import folder_of, write

__all__ = ["folder_of", "in_tmp_path", "write"]
