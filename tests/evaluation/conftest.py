from tests.importing.conftest import in_tmp_path, one_thread

__all__ = ["in_tmp_path", "one_thread"]
