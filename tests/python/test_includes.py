"""The check that includes point one way."""

import pytest

from cmake import check_includes


@pytest.mark.parametrize(
    ("source", "header", "allowed"),
    [
        ("runtime/core/ops/add.cpp", "kernels/drivers/copy.h", True),
        ("converter/frontends/onnx/ops/add.cpp", "converter/lower/window.h", True),
        ("examples/app/main.c", "rt/rt.h", True),
        ("kernels/drivers/copy.cpp", "rt/status.h", False),
        ("kernels/drivers/copy.cpp", "kernels/x86/vector.h", False),
        ("runtime/core/ops/add.cpp", "runtime/core/step.h", False),
        ("runtime/tool/run.cpp", "converter/error.h", False),
        ("runtime/core/model.cpp", "../io/file.h", False),
        ("converter/frontends/pt2/call.cpp", "converter/frontends/onnx/call.h", False),
        ("examples/app/main.cpp", "runtime/core/file.h", False),
    ],
)
def test_only_a_lower_layer_may_be_included(tmp_path, source, header, allowed):
    file = tmp_path / source
    file.parent.mkdir(parents=True)
    file.write_text(f'#include <vector>\n#include "{header}"\n')
    assert len(list(check_includes.faults(tmp_path))) == (0 if allowed else 1)
