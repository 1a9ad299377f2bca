"""`.horus` files past the stated limits are refused."""

import pytest

from horus_compile.api import Refused, check_workflow


def test_sub_workflows_have_a_limit_of_depth(written):
    assert "limit of 10" in written("sub s() {\n" * 11 + "}\n" * 11).refusal()


@pytest.mark.slow
def test_files_that_multiply_each_other_are_refused(written):
    def including(level):
        return "".join(f'sub s{copy}() {{ from "{level}.horus" }}\n' for copy in range(30))

    files = {f"{level}.horus": f"workflow w\n{including(level + 1)}" for level in range(8)}
    with pytest.raises(Refused, match="repeats more than the limit"):
        check_workflow(written(including(0), files | {"8.horus": "workflow w"}) / "wf.horus")


def test_a_document_has_a_limit_of_size(written):
    assert "limit of 1,000,000 words" in written("a\n" * 500_001).refusal()
